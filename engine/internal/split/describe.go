package split

import (
	"fmt"
	"strings"

	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/join"
	"github.com/weirsql/weir/engine/internal/logical"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/window"
)

// Describe returns a line for people for each exchange.
func (p *Plan) Describe(namesStreams bool) (lines []string) {
	if len(p.Exchanges) == 0 {
		return []string{"rows stay where they are read, since it keeps no state"}
	}
	for _, x := range p.Exchanges {
		lines = append(lines, x.describe(namesStreams))
	}
	return lines
}

func (x *Exchange) describe(namesStreams bool) string {
	verb, _ := x.To.Op.Describe()
	rows := "rows"
	if x.IsFirst() && namesStreams {
		rows += " of " + syntax.FormatName(x.Scan.Scan().Name)
	}
	switch {
	case x.Partial != nil:
		return "window: in two steps, of which the second merges the first in one place"
	case x.Route == Stay:
		return verb + ": " + rows + " stay where they are read"
	case x.Route == Everywhere:
		return verb + ": " + rows + " go to every key group"
	case len(x.Keys) == 0:
		return verb + ": " + rows + " go to one place"
	case x.IsFirst():
		return verb + ": " + rows + " are dealt by " + x.keyText()
	default:
		return verb + ": " + rows + " are dealt again, by " + x.keyText()
	}
}

func (x *Exchange) keyText() string {
	texts := make([]string, len(x.Keys))
	for i, k := range x.Keys {
		texts[i] = k.Text
	}
	return strings.Join(texts, ", ")
}

// Signature is the same for two plans only if each can read the rows that the other sends, and sends them to the same key groups.
// It is stored, so that of an existing query must not change.
func (p *Plan) Signature() string {
	var text strings.Builder
	for _, x := range p.Exchanges {
		fmt.Fprintln(&text, x.Route, x.Order, x.IsFirst(), x.IsDated(), x.HasElement, x.HasSet)
		for _, k := range x.Keys {
			fmt.Fprintf(&text, "key %q %t\n", k.Text, k.Equate != nil)
		}
		for node := x.From; node != x.Source; node = node.From[0] {
			if calls, isAnalytic := node.Op.(*logical.Analyze); isAnalytic {
				fmt.Fprintf(&text, "calls %q\n", logical.NamesOf(calls.Calls))
			}
		}
		fmt.Fprintf(&text, "values %q\n", valuesOf(x.Source))
	}
	return text.String()
}

// valuesOf names what each value of a node's rows is. One that has no name of its own is empty.
func valuesOf(node *logical.Node) (texts []string) {
	switch op := node.Op.(type) {
	case *logical.Scan:
		texts = make([]string, op.Shape.Slots())
		for path, slot := range op.Shape.Paths() {
			texts[slot] = path
			if key, isMeta := syntax.MetaKey(path); isMeta {
				texts[slot] = "meta(" + key + ")"
			}
		}
	case *logical.Project:
		texts = make([]string, len(op.Values))
		for i, c := range op.Columns {
			texts[i] = c.Name
		}
	case *logical.Window:
		texts = make([]string, window.FirstKeySlot)
		texts[window.StartSlot], texts[window.EndSlot] = "window_start()", "window_end()"
		texts = append(texts, op.Spec.KeyNames...)
		for _, part := range op.Spec.Parts {
			texts = append(texts, part.Name)
		}
	case *logical.UnnestJoin:
		return columnsOf(op.Pairing)
	case interface{ Paired() *join.Pairing }:
		return columnsOf(op.Paired())
	case *logical.Union:
		return valuesOf(node.From[0])
	case *logical.Match:
		return []string{op.Text}
	default:
		if len(node.From) > 0 {
			return valuesOf(node.From[0])
		}
	}
	return texts
}

func columnsOf(pairing *join.Pairing) (texts []string) {
	for _, part := range pairing.Columns() {
		texts = append(texts, part.Name)
	}
	return texts
}

// Columns returns those in which a row of the exchange is reported. A value with no name is left out, unless it is an object, whose fields are shown.
func (x *Exchange) Columns() (columns []flow.Column) {
	if op, isMatch := x.Source.Op.(*logical.Match); isMatch {
		return op.Spec.Layout.Columns()
	}
	for _, name := range valuesOf(x.Source) {
		column := flow.Column{Name: name, Role: flow.Named}
		if name == "" {
			column.Role = flow.Star
		}
		columns = append(columns, column)
	}
	return columns
}
