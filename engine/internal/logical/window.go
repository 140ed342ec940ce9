package logical

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weirsql/weir/engine/internal/aggregate"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/typed"
	"github.com/weirsql/weir/engine/internal/value"
	"github.com/weirsql/weir/engine/internal/window"
)

// Window is a GROUP BY with its window. Spec.Parts are its aggregates.
type Window struct {
	Spec *window.Spec
	Keys []*typed.Expr
	// Trigger is that of a global window.
	Trigger *typed.Expr
	// Partition is that of a window that groups share. Conditions decide its edges and its rows, and Where is the text of the latter, if it has any.
	Partition, Conditions []*typed.Expr
	Where                 string
	Zone                  value.Zone
	// KeyTime is nil if the keys share one watermark.
	KeyTime *KeyTime
}

// Describe implements Op.
func (w *Window) Describe() (verb, detail string) {
	spec := w.Spec
	verb, detail = "window", syntax.FormatWindow(spec.Window)
	if spec.Batch {
		verb, detail = "group", "the batch"
	}
	if w.Zone != 0 && spec.Kind <= syntax.Sliding && !spec.Batch {
		detail += " in " + w.Zone.String()
	}
	if spec.Lateness > 0 {
		detail += ", taking rows up to " + syntax.FormatDuration(spec.Lateness) + " late"
	}
	if spec.Every > 0 {
		detail += ", with early results every " + syntax.FormatDuration(spec.Every)
	}
	detail += w.KeyTime.describe()
	if w.Where != "" {
		detail += ", taking the rows where " + w.Where
	}
	if spec.Fill {
		detail += ", empty or not"
	}
	return verb, detail + describeGroups(spec)
}

func describeGroups(spec *window.Spec) (text string) {
	if len(spec.KeyNames) > 0 {
		text += ", by " + strings.Join(spec.KeyNames, ", ")
	}
	if names := NamesOf(spec.Parts); names != "" {
		text += ": " + names
	}
	return text
}

// NamesOf lists parts for people.
func NamesOf(parts []*typed.Part) string {
	var names []string
	for _, part := range parts {
		if !part.IsInternal {
			names = append(names, part.Name)
		}
	}
	return strings.Join(names, ", ")
}

// DescribeState implements Stateful.
func (w *Window) DescribeState() []string {
	spec := w.Spec
	var text string
	switch spec.Kind {
	case syntax.Tumbling:
		text = "one group for each key and open window"
	case syntax.Sliding:
		text = fmt.Sprintf("one group for each key and pane with rows, of which a window has %d", spec.Panes())
	case syntax.Session, syntax.Capped:
		text = "one group for each open session"
	case syntax.Trailing:
		return []string{"one group for each key and time with rows in the last " + syntax.FormatDuration(spec.Size+spec.Delay) + describeKept(spec)}
	case syntax.Stepped:
		text = fmt.Sprintf("one group for each key and pane with rows, of which a window has %d, %s", spec.Count/spec.PaneRows(), describeForgetting(spec.Idleness))
	default:
		text = "one group for each key with an unfinished window, " + describeForgetting(spec.Idleness)
	}
	carriesValues := slices.ContainsFunc(spec.Aggregates, (*aggregate.Spec).Weighs) && spec.Kind <= syntax.Sliding
	if spec.Fill || w.KeyTime != nil || carriesValues {
		text += ", and each key that has been seen, " + describeForgetting(spec.Idleness)
	}
	return []string{text + describeGrowth(growthOf(spec))}
}

// describeKept is describeGrowth for state that grows with rows in any case.
func describeKept(spec *window.Spec) string {
	if growth := growthOf(spec); len(growth) > 0 {
		return describeGrowth(growth)
	}
	return ""
}

func growthOf(spec *window.Spec) (growth []string) {
	for i, call := range spec.Aggregates {
		if call.Keeps() {
			growth = append(growth, call.Growth(spec.Parts[i].Name))
		}
	}
	return growth
}

func describeGrowth(growth []string) string {
	if len(growth) == 0 {
		return "; it does not grow with rows"
	}
	return "; it grows with " + strings.Join(growth, ", and ")
}

// DecidesBy implements Decider.
func (w *Window) DecidesBy() []*typed.Expr {
	return slices.Concat([]*typed.Expr{w.Trigger, w.KeyTime.Filter()}, w.Keys, w.Partition, w.Conditions)
}
