package host

import (
	"fmt"
	"strings"

	"github.com/weirsql/weir/components/streamaggregator"
	"github.com/weirsql/weir/components/streamjoin"
	"github.com/weirsql/weir/components/streamtransform"
	"github.com/weirsql/weir/engine"
)

var nodeOfKind = map[engine.Kind]string{
	engine.KindRow:     streamtransform.Type,
	engine.KindWindow:  streamaggregator.Type,
	engine.KindPattern: streamaggregator.Type,
	engine.KindLive:    streamaggregator.Type,
	engine.KindSorted:  streamaggregator.Type,
	engine.KindJoin:    streamjoin.Type,
	engine.KindBatch:   streamtransform.Type,
}

// NodeFor returns the type of the node that runs a query.
func NodeFor(query *engine.Query) string { return nodeOfKind[query.Kind()] }

// Explain describes a query's plan and its node. Unless former is nil, it also tells what an edit of that query would keep.
func Explain(query, former *engine.Query) string {
	node := NodeFor(query)
	if query.Kind() == engine.KindBatch {
		node += ` with "mode": "batch"`
	}
	text := fmt.Sprintf("%s\n%sNode: %s\n", strings.TrimRight(query.Explain(), "\n"), explainSplit(query), node)
	for _, warning := range query.Warnings() {
		text += "Warning: " + warning + "\n"
	}
	if former != nil {
		text += "\n" + explainEdit(query.EditFrom(former))
	}
	return text
}

// explainSplit says how a cluster would deal the rows among its key groups, or why it could not.
func explainSplit(query *engine.Query) (text string) {
	const label = "split    "
	split, err := query.Split()
	if err != nil {
		return label + err.Error() + "\n"
	}
	for line := range strings.Lines(split.Explain()) {
		text += label + line
	}
	return text
}

func explainEdit(edit engine.Edit) string {
	if len(edit.Changes) == 0 {
		return "The edit " + edit.String() + ".\n"
	}
	text := "The edit\n"
	for _, change := range edit.Changes {
		text += fmt.Sprintf("  %-15s%s\n", change.Fate, change)
	}
	return text
}
