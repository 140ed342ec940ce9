// Package plan checks a query's tree and turns it into a list of operators.
package plan

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/jsonrow"
	"github.com/weirsql/weir/engine/internal/syntax"
)

// Plan is a query that is ready to run. It never changes, so pipelines share it.
type Plan struct {
	Windowed bool
	Unnests  bool
	Shape    *jsonrow.Shape
	Timing   flow.Timing
	Stages   []Stage
	// Columns is nil when the names of a result depend on the row.
	Columns []string
	// State says, for people, what the state grows with.
	State string
	// Fingerprint is the same for queries that differ only in spelling.
	Fingerprint [sha256.Size]byte
}

// Stage is one operator of a plan, with a verb and a detail that explain it.
type Stage struct {
	Verb, Detail string
	Start        func(ctx *flow.Context, next flow.Operator) flow.Operator
}

type planner struct {
	Plan
	sql     string
	query   *syntax.Select
	options options
	input   eval.Binder
	items   []item
}

// Build plans a query, or refuses it through syntax.Refuse. With
// windowColumns, results also identify their window and their unselected keys.
func Build(sql string, windowColumns bool) *Plan {
	p := &planner{Plan: Plan{Shape: jsonrow.NewShape(), State: "none"}, sql: sql, query: syntax.Parse(sql)}
	p.input = eval.Binder{Resolve: p.resolveInput}
	p.query.Walk(p.dropQualifier)
	p.nameItems()
	p.Windowed = p.needsWindow()
	p.readOptions()
	if where := p.query.Where; where != nil {
		p.addFilter("WHERE", where, p.input)
	}
	if p.Windowed {
		p.planGroups(windowColumns)
	} else {
		p.planRows()
	}
	p.Fingerprint = sha256.Sum256([]byte(p.canonical(windowColumns && p.Windowed)))
	return &p.Plan
}

func (p *planner) add(verb, detail string, start func(*flow.Context, flow.Operator) flow.Operator) {
	p.Stages = append(p.Stages, Stage{verb, detail, start})
}

func (p *planner) addFilter(clause string, e syntax.Expr, binder eval.Binder) {
	condition := binder.Condition(e)
	p.add(strings.ToLower(clause), syntax.Format(e), func(ctx *flow.Context, next flow.Operator) flow.Operator {
		return flow.NewFilter(ctx, next, condition)
	})
}

func (p *planner) planRows() {
	if having := p.query.Having; having != nil {
		syntax.RefuseWithHint(having.Pos(), "use WHERE to filter rows", "HAVING needs GROUP BY or an aggregate")
	}
	if len(p.query.OrderBy) > 0 {
		syntax.RefuseWithHint(p.query.OrderBy[0].Expr.Pos(), "GROUP BY a window to sort the results of each",
			"ORDER BY needs a window: a stream never ends")
	}
	if p.query.Distinct {
		p.State = "one entry for each distinct row, " + p.options.forgetting()
	} else if p.query.Limit != syntax.NoLimit {
		p.State = "one counter"
	}
	p.addResults(p.selectList(p.input, p.wholeRow))
}

// canonical spells out everything that decides a query's results and the layout of its state.
func (p *planner) canonical(windowColumns bool) string {
	var text strings.Builder
	q := p.query
	for _, item := range p.items {
		fmt.Fprintf(&text, "select %q %q\n", item.name, item.text)
	}
	fmt.Fprintf(&text, "where %q\ngroup %q\nhaving %q\n", syntax.Format(q.Where), syntax.FormatList(q.GroupBy), syntax.Format(q.Having))
	if q.Window != nil {
		fmt.Fprintf(&text, "window %q\n", syntax.FormatWindow(q.Window))
	}
	for _, key := range q.OrderBy {
		fmt.Fprintf(&text, "order %q %t %t\n", syntax.Format(key.Expr), key.Descending, key.NullsFirst)
	}
	fmt.Fprintf(&text, "distinct %t\nlimit %d\nwindow columns %t\n", q.Distinct, q.Limit, windowColumns)
	for _, setting := range slices.Sorted(slices.Values(p.options.settings)) {
		fmt.Fprintf(&text, "with %q\n", setting)
	}
	return text.String()
}

// Explain describes the plan for people, a line for each stage.
func (p *Plan) Explain() string {
	var text strings.Builder
	line := func(verb, detail string) { fmt.Fprintf(&text, "%-9s%s\n", verb, detail) }
	fields := p.Shape.Fields()
	for i, field := range fields {
		fields[i] = syntax.FormatName(field)
	}
	if p.Shape.ReadsWholeRow() {
		fields = []string{"every field"}
	} else if len(fields) == 0 {
		fields = []string{"no field"}
	}
	line("read", strings.Join(fields, ", "))
	if p.Windowed || p.Timing.Timestamp != nil {
		line("time", explainTiming(p.Timing))
	}
	for _, stage := range p.Stages {
		if stage.Verb != "" {
			line(stage.Verb, stage.Detail)
		}
	}
	line("state", p.State)
	return text.String()
}

func explainTiming(t flow.Timing) string {
	if t.Timestamp == nil {
		return "arrival time"
	}
	text := "event time from " + t.Field
	if t.Unit != 0 {
		text += ", in units of " + syntax.FormatDuration(t.Unit)
	}
	if t.Disorder > 0 {
		text += ", up to " + syntax.FormatDuration(t.Disorder) + " out of order"
	}
	if t.Idle > 0 {
		text += ", moving on after " + syntax.FormatDuration(t.Idle) + " of silence"
	}
	if t.MaxFuture >= 0 {
		text += ", at most " + syntax.FormatDuration(t.MaxFuture) + " ahead of the clock"
	}
	return text
}
