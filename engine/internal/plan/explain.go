package plan

import (
	"fmt"
	"strings"

	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/jsonrow"
	"github.com/weirsql/weir/engine/internal/syntax"
)

// Explain describes the plan for people, a line for each operator, in the order
// in which rows pass them. What feeds an operator from the side is indented above it.
func (p *Plan) Explain() string {
	var text strings.Builder
	p.explain(&text, p.Root, "")
	for _, part := range p.state {
		explainLine(&text, "", "state", part)
	}
	if len(p.state) == 0 {
		explainLine(&text, "", "state", "none")
	}
	return text.String()
}

func explainLine(text *strings.Builder, indent, verb, detail string) {
	fmt.Fprintf(text, "%s%-9s%s\n", indent, verb, detail)
}

func (p *Plan) explain(text *strings.Builder, node *Node, indent string) {
	for i, from := range node.From {
		p.explain(text, from, indent+strings.Repeat("    ", min(i, 1)))
	}
	if node.Verb != "" {
		explainLine(text, indent, node.Verb, node.Detail)
	}
	input := node.Input
	if input == nil {
		return
	}
	fields := explainShape(input.Shape)
	if len(p.Shapes) > 1 {
		fields += " from " + syntax.FormatName(input.Name)
	}
	explainLine(text, indent, "read", fields)
	if !p.Batch && !input.IsTable && (p.HasWindow || p.HasPattern || p.HasStreamJoin || input.Timing.Timestamp != nil) {
		explainLine(text, indent, "time", explainTiming(input.Timing))
	}
}

func explainShape(shape *jsonrow.Shape) string {
	fields := shape.Fields()
	if shape.ReadsWholeRow() {
		return "every field"
	}
	if len(fields) == 0 {
		return "no field"
	}
	for i, field := range fields {
		fields[i] = syntax.FormatName(field)
	}
	return strings.Join(fields, ", ")
}

func explainTiming(t flow.Timing) string {
	if t.Timestamp == nil {
		return "arrival time"
	}
	text := "event time from " + t.Field
	if t.Unit != 0 {
		text += ", in units of " + syntax.FormatDuration(t.Unit)
	}
	if t.Layout != nil {
		text += ", as " + t.Layout.String()
	}
	if t.Zone != 0 {
		text += ", in " + t.Zone.String()
	}
	if t.Disorder > 0 {
		text += ", up to " + syntax.FormatDuration(t.Disorder) + " out of order"
	}
	if t.Grace > 0 {
		text += ", up to " + syntax.FormatDuration(t.Grace) + " out of order for as long by the clock"
	}
	if t.Idle > 0 {
		text += ", moving on after " + syntax.FormatDuration(t.Idle) + " of silence"
	}
	if t.MaxFuture >= 0 {
		text += ", at most " + syntax.FormatDuration(t.MaxFuture) + " ahead of the clock"
	}
	return text
}

// keeps notes a part of the state. A batch keeps nothing between messages.
func (p *planner) keeps(description string) {
	if !p.Batch {
		p.state = append(p.state, description)
	}
}
