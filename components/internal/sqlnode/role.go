package sqlnode

import (
	"fmt"
	"slices"

	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir/components/internal/naming"
	"github.com/weirsql/weir/components/internal/tables"
	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/form"
)

// The types of the SQL nodes.
const (
	TransformType  = "x/streamTransform"
	AggregatorType = "x/streamAggregator"
	JoinType       = "x/streamJoin"
)

var nodeForKind = map[engine.Kind]string{
	engine.KindRow: TransformType, engine.KindBatch: TransformType,
	engine.KindWindow: AggregatorType, engine.KindPattern: AggregatorType, engine.KindJoin: JoinType,
	engine.KindLive: AggregatorType, engine.KindSorted: AggregatorType,
}

// Role is what sets one type of SQL node apart from the others.
type Role struct {
	// Type, Label and Desc are shown in RuleGo's editor, which is also told of the node's relations.
	Type, Label, Desc string
	// Kinds are the queries that it runs.
	Kinds []engine.Kind
	// WindowColumns compiles them with [engine.WithWindowColumns].
	WindowColumns bool
}

func (r *Role) runs(kind engine.Kind) bool { return slices.Contains(r.Kinds, kind) }

// transforms reports whether the node answers a message with its results, rather than passing it on.
func (r *Role) transforms() bool { return r.runs(engine.KindRow) }

// accept refuses a kind of query by naming the node that runs it.
func (r *Role) accept(kind engine.Kind) error {
	if r.runs(kind) {
		return nil
	}
	advice := "use " + nodeForKind[kind]
	if kind == engine.KindWindow && r.runs(engine.KindBatch) {
		advice += `, or "mode": "batch" to aggregate each message by itself`
	}
	return fmt.Errorf("this is a %s query, which %s does not run: %s", kind, r.Type, advice)
}

// reads reports whether a key of config applies to the node.
func (r *Role) reads(key string) bool {
	switch key {
	case "mode":
		return r.runs(engine.KindBatch)
	case "joinMaxKeys", "joinMaxRows":
		return r.runs(engine.KindJoin)
	}
	return true
}

func (r *Role) form() types.ComponentForm {
	fields := slices.DeleteFunc(form.Fields(defaults()), func(field form.Field) bool { return !r.reads(field.Name) })
	form.Entries(fields, "streams", naming.Form())
	form.Entries(fields, "functions", form.Fields(function{}))
	form.Entries(fields, "tables", tables.Form())
	relations := []string{types.Success, StreamEvent, types.Failure}
	meaning := "stream_event has the results, Success the input that was taken, and Failure the input that was rejected."
	if r.transforms() {
		relations = []string{types.Success, types.False, types.Failure}
		meaning = "Success has the result, False the input that was filtered, and Failure the input that was rejected."
	}
	return form.Finish(types.ComponentForm{Label: r.Label, Category: "stream", RelationTypes: &relations, Fields: fields}, r.Desc, meaning)
}
