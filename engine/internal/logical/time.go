package logical

import (
	"strings"

	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/join"
	"github.com/weirsql/weir/engine/internal/jsonrow"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/typed"
	"github.com/weirsql/weir/engine/internal/value"
)

// Scan is one reading of a stream. A query may read a stream more than once.
type Scan struct {
	Name string
	// IsTable is set for a stream that fills a table.
	IsTable bool
	Shape   *jsonrow.Shape
	// Source is its number in the plan's census.
	Source int
	Timing flow.Timing
	// Rows is set for VALUES, which the pipeline reads by itself.
	Rows *join.Packed
	// ReadMeta gives the value of one key of the metadata. If it is nil, that is the text.
	ReadMeta func(key, text string, arena *value.Arena) value.Value
}

// Describe implements Op.
func (s *Scan) Describe() (verb, detail string) {
	fields := s.Shape.Fields()
	switch {
	case s.Shape.ReadsWholeRow():
		return "read", "every field"
	case len(fields) == 0:
		return "read", "no field"
	}
	for i, field := range fields {
		fields[i] = syntax.FormatName(field)
	}
	return "read", strings.Join(fields, ", ")
}

// Redate gives rows another time, with a watermark of its own.
type Redate struct {
	flow.Redating
	Time *typed.Expr
}

// Describe implements Op.
func (r *Redate) Describe() (verb, detail string) {
	if r.Computed {
		return "time", "event time from the computed " + r.Field
	}
	return "time", "event time from " + r.Field
}

// DecidesBy implements Decider.
func (r *Redate) DecidesBy() []*typed.Expr { return []*typed.Expr{r.Time} }

// Retime gives rows the time of a column that is at most Slack before their own.
type Retime struct {
	Timing flow.Timing
	Slack  int64
	Time   *typed.Expr
}

// Describe implements Op.
func (r *Retime) Describe() (verb, detail string) { return "time", "event time from " + r.Timing.Field }

// DecidesBy implements Decider.
func (r *Retime) DecidesBy() []*typed.Expr { return []*typed.Expr{r.Time} }

// InOrder holds rows until the watermark reaches them, so that they go on in order of time.
type InOrder struct {
	flow.InOrderSpec
	Layout *flow.Layout
	// Row is what it stores of each.
	Row *typed.Expr
}

// Describe implements Op.
func (o *InOrder) Describe() (verb, detail string) {
	if o.Passes {
		return "", ""
	}
	return "sort", "rows by time, as the watermark reaches them"
}

// DescribeState implements Stateful.
func (o *InOrder) DescribeState() []string {
	if o.Passes {
		return nil
	}
	return []string{"the rows that the watermark has not reached"}
}

// DecidesBy implements Decider. Rows that have been held no longer say which of their values are unknown.
func (o *InOrder) DecidesBy() []*typed.Expr { return []*typed.Expr{o.Row} }

func describeTiming(t flow.Timing) string {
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

func describeForgetting(idleness flow.Idleness) string {
	if idleness.TTL == 0 {
		return "kept for ever (STATETTL bounds that)"
	}
	return "forgotten after " + syntax.FormatDuration(idleness.TTL) + " idle"
}

// KeyTime describes an operator that gives each key a watermark. It applies WHERE itself, because the rows that fail it still move their key's time.
type KeyTime struct {
	Where *typed.Expr
	// Text is that of Where.
	Text string
}

func (k *KeyTime) describe() string {
	switch {
	case k == nil:
		return ""
	case k.Text == "":
		return ", with a watermark for each key"
	default:
		return ", with a watermark for each key, of the rows where " + k.Text
	}
}

// Filter returns the condition, or nil. It accepts a nil KeyTime.
func (k *KeyTime) Filter() *typed.Expr {
	if k == nil {
		return nil
	}
	return k.Where
}
