package logical

import (
	"fmt"
	"strings"

	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/typed"
)

// Explanation says what Explain shows.
type Explanation struct {
	// NamesStreams is set for a query that reads several streams or tables.
	NamesStreams bool
	// ShowsArrivalTime is set if the time at which rows arrive matters.
	ShowsArrivalTime bool
	Batch            bool

	text strings.Builder
}

// Explain describes a plan for people, a line for each operator, in the order
// in which rows pass them. What feeds an operator from the side is indented above it.
func (x *Explanation) Explain(root *Node) string {
	x.node(root, "")
	x.types(root.Columns())
	state := root.DescribeState()
	if len(state) == 0 || x.Batch {
		state = []string{"none"}
	}
	for _, piece := range state {
		x.line("", "state", piece)
	}
	return x.text.String()
}

func (x *Explanation) line(indent, verb, detail string) {
	fmt.Fprintf(&x.text, "%s%-9s%s\n", indent, verb, detail)
}

func (x *Explanation) node(node *Node, indent string) {
	for i, from := range node.From {
		x.node(from, indent+strings.Repeat("    ", min(i, 1)))
	}
	verb, detail := node.Op.Describe()
	scan := node.Scan()
	if scan != nil && x.NamesStreams {
		detail += " from " + syntax.FormatName(scan.Name)
	}
	if verb != "" {
		x.line(indent, verb, detail)
	}
	if scan != nil && !x.Batch && !scan.IsTable && (x.ShowsArrivalTime || scan.Timing.Timestamp != nil) {
		x.line(indent, "time", describeTiming(scan.Timing))
	}
}

// types lists the columns whose type does not depend on the rows.
func (x *Explanation) types(columns []Column) {
	var known []string
	for _, column := range columns {
		if t := column.Value.Type; t > typed.Null && column.Role != flow.Star {
			known = append(known, syntax.FormatName(column.Name)+" "+t.String())
		}
	}
	if len(known) > 0 {
		x.line("", "types", strings.Join(known, ", "))
	}
}
