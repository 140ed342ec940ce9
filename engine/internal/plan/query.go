package plan

import (
	"maps"
	"slices"
	"time"

	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/logical"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/typed"
	"github.com/weirsql/weir/engine/internal/value"
)

// surroundings are what a query takes from those around it.
type surroundings struct {
	named   map[string]*common
	options options
	// outermost is set for the query's only SELECT outside any subquery, and givesResults also for the branches of a union there.
	outermost, givesResults bool
	// laterBranch is set for a branch of a union that takes its columns' names from the first.
	laterBranch bool
}

// common is a common table expression. It is planned afresh wherever it is used.
type common struct {
	query *syntax.Query
	// named holds the earlier ones, which it may use.
	named map[string]*common
	size  int
	used  bool
}

// rows is a planned query. The values of its rows start with its columns.
type rows struct {
	feed
	columns  []logical.Column
	windowed bool
	// timeUnit reports whether a column is the field that dates the row, and in which unit.
	timeUnit func(name string) (time.Duration, bool)
	// trails is block.trails, or nil.
	trails func(name string) (trail, bool)
	// computes reports whether a column is other than the field of its name that the rows came with.
	computes func(name string) bool
	// holdsTime and ranking are those of source, and may be nil.
	holdsTime func(name string) bool
	ranking   func(name string) func(most int64)
	keyNames  func() [][]string
	// options are those of its SELECT, and order is the ORDER BY of a live table.
	options options
	order   []flow.SortKey
}

// names returns the names of the columns, or nil if they depend on the row.
func (r *rows) names() (names []string) {
	if logical.LayoutOf(r.columns).Spreads() {
		return nil
	}
	return r.possibleNames()
}

// possibleNames is names, with those of the columns that a row may leave out.
func (r *rows) possibleNames() (names []string) {
	for _, column := range r.columns {
		if column.Role == flow.Star || column.Role == flow.Element {
			return nil
		}
		names = append(names, column.Name)
	}
	return names
}

func (p *planner) query(q *syntax.Query, around surroundings) *rows {
	declared := map[string]*common{}
	if len(q.With) > mostSources {
		syntax.Refuse(q.With[mostSources].Span, "the query passes the limit of %d sources", mostSources)
	}
	for _, named := range q.With {
		if declared[named.Name] != nil {
			syntax.Refuse(named.Span, "%s is defined twice", named.Name)
		}
		declared[named.Name] = &common{query: named.Query, named: around.named, size: named.Size}
		around.named = map[string]*common{}
		maps.Copy(around.named, declared[named.Name].named)
		around.named[named.Name] = declared[named.Name]
	}
	var result *rows
	if len(q.Branches) == 1 {
		result = p.block(q.Branches[0], around)
	} else {
		result = p.union(q.Branches, around)
	}
	for _, named := range slices.Backward(q.With) {
		if c := declared[named.Name]; !c.used {
			p.checkUnused(c)
		}
	}
	return result
}

// checkUnused refuses the faults of a common table expression that nothing reads.
func (p *planner) checkUnused(c *common) {
	trial := newPlanner(p.sql, p.Settings)
	trial.sourceCount, trial.repeated, trial.EmitsChanges = p.sourceCount, p.repeated, p.EmitsChanges
	trial.query(c.query, surroundings{named: c.named, options: options{optionTimestamp: {path: FieldPath("unknown")}}})
	p.sourceCount, p.repeated = trial.sourceCount, trial.repeated
}

func (p *planner) union(branches []*syntax.Select, around surroundings) *rows {
	last := branches[len(branches)-1]
	if (len(last.OrderBy) > 0 || last.Limit != syntax.NoLimit) && (p.Batch || !needsWindow(last) || p.EmitsChanges && last.Window == nil) {
		// As in standard SQL these apply to the whole union, unless they are a window's.
		plain := *last
		plain.OrderBy, plain.Limit = nil, syntax.NoLimit
		all := syntax.SelectAll(&syntax.Query{Branches: append(slices.Clone(branches[:len(branches)-1]), &plain)}, last.Span)
		all.OrderBy, all.Limit = last.OrderBy, last.Limit
		return p.block(all, around)
	}
	// One WITH, at the end or after the first branch, is meant for all that have none.
	around.outermost = false
	lent, lender := around, last
	if len(last.Options) == 0 {
		lender = branches[0]
	}
	lent.options = p.inherit(around.options, lender.Options)
	var parts []*rows
	p.spell("union %d", len(branches))
	for _, branch := range branches {
		if len(branch.Options) == 0 {
			parts = append(parts, p.block(branch, lent))
		} else {
			parts = append(parts, p.block(branch, around))
		}
		lent.laterBranch, around.laterBranch = true, true
	}
	united := unite(parts, branches)
	united.holdsTime = parts[0].holdsTime
	united.options, united.keyNames = lent.options, func() [][]string { return nil }
	return united
}

// unite lines columns up by position and takes the first branch's names. If any has * or unnest, each keeps its own.
func unite(parts []*rows, branches []*syntax.Select) *rows {
	ownNames := slices.ContainsFunc(parts, func(part *rows) bool { return part.names() == nil })
	feeds, windowed := make([]feed, len(parts)), true
	for i, part := range parts {
		if (part.live == nil) != (parts[0].live == nil) {
			syntax.RefuseWithHint(branches[i].Span, "group or rank the stream too, or run it in a node of its own", "the branches of UNION ALL must all be live tables, or none")
		}
		if ownNames {
			part.asObject()
		} else if want := len(parts[0].columns); len(part.columns) != want {
			syntax.Refuse(branches[i].Span, "the branches of UNION ALL must have as many columns: the first has %d, and this one %d", want, len(part.columns))
		} else {
			part.renameOrigins(parts[0].columns)
		}
		feeds[i], windowed = part.feed, windowed && part.windowed
	}
	columns := slices.Clone(parts[0].columns)
	for i := range columns {
		var values []*typed.Expr
		for _, part := range parts {
			values = append(values, part.columns[i].Value)
		}
		columns[i].Value = typed.Choice(typed.OneOf, values...)
	}
	computes := func(name string) bool {
		at := slices.Index(parts[0].names(), name)
		return slices.ContainsFunc(parts, func(part *rows) bool {
			if at < 0 || ownNames {
				return part.computes(name)
			}
			return part.columns[at].Name != name || part.computes(name)
		})
	}
	return &rows{feed: merge(new(logical.Union), feeds...), columns: columns, windowed: windowed, computes: computes, timeUnit: func(name string) (time.Duration, bool) {
		at := slices.Index(parts[0].names(), name)
		unit, isTime := parts[0].timeUnit(name)
		for _, part := range parts[1:] {
			if at >= 0 {
				name = part.columns[at].Name
			}
			other, alsoTime := part.timeUnit(name)
			isTime = isTime && alsoTime && other == unit
		}
		return unit, isTime
	}}
}

// asObject turns each row into one column that holds it whole.
func (r *rows) asObject() {
	whole := r.wholeRow()
	r.columns = []logical.Column{{Column: flow.Column{Role: flow.Star}, Value: logical.ObjectOf(r.columns)}}
	r.then(&logical.Project{Columns: r.columns, Values: []eval.Func{whole}, IsImplied: true})
}

func (r *rows) wholeRow() eval.Func {
	layout := logical.LayoutOf(r.columns)
	return func(env *eval.Env) value.Value { return layout.Object(env, env.Row) }
}

// checkBatchSource refuses a second name, which can only be a table that was not declared.
func (p *planner) checkBatchSource(source syntax.Source) {
	if streams := p.Streams(); p.Batch && len(streams) > 0 && streams[0] != source.Name {
		known := append(slices.Sorted(maps.Keys(p.Settings.Tables)), streams[0])
		syntax.RefuseWithHint(source.Span, orList(source.Name, known),
			"%s is not a declared table, and the batch is called %s", source.Name, streams[0])
	}
}
