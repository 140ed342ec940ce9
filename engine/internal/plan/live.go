package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/live"
	"github.com/weirsql/weir/engine/internal/logical"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/typed"
	"github.com/weirsql/weir/engine/internal/value"
	"github.com/weirsql/weir/engine/internal/window"
)

// becomeLive follows an operator that holds a live table, whose rows the keys tell apart.
func (f *feed) becomeLive(at syntax.Span, keys func() []key) {
	f.live, f.keys = &at, keys
	f.grouped, f.matched, f.scattered, f.remembers = false, false, false, true
	f.windows, f.origins, f.keyed = noWindows, nil, nil
}

// followStream is called for an operator that makes a live table of a stream. Its rows may come in any order.
func (b *block) followStream(f *feed, idleness *flow.Idleness, consumer string) {
	f.requireOnce(consumer)
	ttl := b.options.heed(optionTTL)
	b.options.heed(optionDisorder)
	b.setIdleness(idleness, f.inputs, ttl)
	idleness.OwnTime = f.keyed != nil
	if ttl > 0 {
		b.await(f, b.Span, true)
	}
	b.spell("live %d", ttl)
}

// keepsGroups reports whether the block's GROUP BY has no window, and keeps a live table.
func (b *block) keepsGroups() bool {
	return b.windowed && b.EmitsChanges && b.Window == nil && b.impliedWindow == nil
}

// addLiveGroups takes the place of the window.
func (g *groups) addLiveGroups() {
	op := &logical.Group{Spec: g.spec, Keys: g.op.Keys, ReadsLive: g.live != nil}
	if op.ReadsLive {
		g.finishing = append(g.finishing, func() { refuseUnsteady(g.Span, op.DecidesBy()...) })
	} else {
		g.followStream(&g.feed, &g.spec.Idleness, "GROUP BY")
	}
	g.then(op)
	g.becomeLive(g.Span, g.groupKeys())
}

// groupKeys returns those of the results, apart from their windows.
func (g *groups) groupKeys(more ...term) func() []key {
	if g.Sets != nil { // a total has the NULL that a group may have too
		return nil
	}
	terms := append(g.terms(g.keys), more...)
	return func() []key { return []key{terms} }
}

// refuseUnsteady refuses an expression that decides about the rows of a live table, if it can change while they do not.
func refuseUnsteady(at syntax.Span, expressions ...*typed.Expr) {
	seen := map[*typed.Expr]bool{nil: true}
	var visit func(*typed.Expr)
	visit = func(e *typed.Expr) {
		if seen[e] {
			return
		}
		seen[e] = true
		if name, isCall := strings.CutSuffix(e.Op, "()"); isCall && len(e.Args) == 0 && isUnsteady(name) {
			syntax.RefuseWithHint(at, "STATETTL removes the rows that are too old; or compute it where the stream is read",
				"%s changes by itself, and a row of a live table is looked at again only when the row changes", e.Op)
		}
		for _, arg := range e.Args {
			visit(arg)
		}
	}
	for _, e := range expressions {
		visit(e)
	}
}

// isUnsteady reports whether a function of no arguments reads the clock, or may give something else each time.
func isUnsteady(name string) bool {
	_, isBound := boundSlots[name]
	return !isBound && name != "pi"
}

// addLiveClauses is DISTINCT, ORDER BY and LIMIT for a block that gives a live table, or whose LIMIT makes one.
func (b *block) addLiveClauses(r *results) {
	if b.Distinct && b.live == nil && !b.expiresDistinctRows() {
		b.addDistinct(r.columns[:len(b.items)])
	} else if b.Distinct {
		b.addLiveDistinct(r)
	}
	b.order = r.order
	if b.Limit == syntax.NoLimit {
		return
	}
	spec := &live.Ranking{Limit: int32(min(b.Limit, live.NoLimit-1)), Order: r.order}
	op := &logical.Rank{Spec: spec, Order: r.orderBy, OrderText: syntax.FormatOrder(b.OrderBy), Directions: syntax.FormatDirections(b.OrderBy)}
	r.columns = slices.Clone(r.columns) // the SELECT before it keeps its own
	for i, column := range r.columns {
		spec.Parts = append(spec.Parts, &typed.Part{Name: column.Text, Holds: column.Value})
		r.columns[i].Value = spec.Parts[i].Value()
	}
	for i, key := range r.order {
		spec.OrderBy = append(spec.OrderBy, eval.Slot(key.Column))
		if key.Column == len(spec.Parts) {
			spec.Parts = append(spec.Parts, &typed.Part{Name: syntax.Format(b.OrderBy[i].Expr), Holds: r.orderBy[i]})
		}
	}
	b.addRank(&b.feed, op, b.Span)
	inherited := b.keys
	b.becomeLive(b.Span, func() []key {
		if spec.KeepsOne() {
			return []key{{}}
		}
		return keysOf(inherited)
	})
}

// addRank adds the operator. The caller then says what its keys are.
func (b *block) addRank(f *feed, op *logical.Rank, at syntax.Span) {
	op.ReadsLive = f.live != nil
	if op.ReadsLive {
		refuseUnsteady(at, slices.Concat(op.Partition, op.Order)...)
	} else {
		b.followStream(f, &op.Spec.Idleness, "ranking")
	}
	f.then(op)
}

// addLiveDistinct groups the rows by all their columns.
func (b *block) addLiveDistinct(r *results) {
	if len(r.values) > len(r.columns) {
		syntax.RefuseWithHint(b.OrderBy[0].Expr.Pos(), "select it", "with DISTINCT, ORDER BY can read only the selected columns")
	}
	op := &logical.Group{Spec: new(window.Spec), Keys: logical.ValuesOf(r.columns), ReadsLive: b.live != nil}
	back := &logical.Project{Columns: r.columns, IsImplied: true}
	for i, column := range r.columns {
		op.Spec.Keys, op.Spec.KeyNames = append(op.Spec.Keys, eval.Slot(i)), append(op.Spec.KeyNames, column.Text)
		back.Values = append(back.Values, eval.Slot(window.FirstKeySlot+i))
	}
	if !op.ReadsLive {
		b.followStream(&b.feed, &op.Spec.Idleness, "DISTINCT")
		b.becomeLive(b.Span, nil)
	}
	b.then(op)
	b.then(back)
	b.keys = b.withDistinctKey(b.keys)
}

// output ends the plan.
func (p *planner) output(r *rows, changes *syntax.Span) logical.Op {
	if changes == nil {
		return &logical.Output{Columns: r.columns}
	}
	if slices.ContainsFunc(r.columns, func(c logical.Column) bool { return c.Name == live.OpColumn }) {
		syntax.RefuseWithHint(*changes, "give it another name with AS", "EMIT CHANGES adds the column %s, and the query has one", live.OpColumn)
	}
	spec := &live.TableSpec{Columns: logical.Plain(r.columns), KeyNames: shortest(r.keyNames()), Order: r.order}
	p.Key, p.HoldsTable = spec.KeyNames, r.live != nil
	p.spell("changes %q", spec.KeyNames)
	if r.revised != nil && spec.KeyNames == nil {
		syntax.RefuseWithHint(r.revised.Span, "select the keys and window_end(), with no HAVING, LIMIT or later WHERE; or use MAXOUTOFORDERNESS instead",
			"with %s a window emits a group again, and this query's columns do not say which row that replaces", r.revised.Name)
	}
	if p.HoldsTable {
		p.optionally(func() {
			columns := p.derivedSource("", r.streamName(), r)
			for _, name := range spec.KeyNames {
				spec.Key = append(spec.Key, columns.read([]string{name}, *changes))
			}
		})
		p.pace(spec, r, *changes)
	}
	return &logical.Changes{Output: logical.Output{Columns: r.columns}, Spec: spec, IsLive: p.HoldsTable}
}

func (p *planner) pace(spec *live.TableSpec, r *rows, at syntax.Span) {
	spec.Every = r.options.heed(optionEvery)
	if spec.Every == 0 {
		return
	}
	p.await(&r.feed, at, false)
	spec.OnArrival, spec.Multiples = !r.onEventTime(), window.NewGrid(r.options.calendar().Zone, spec.Every, 0, false)
	p.spell("every %d", spec.Every)
}

// readChangelog makes a live table of a stream that CHANGELOG names the key of.
func (b *block) readChangelog(r *relation, option *setting) *relation {
	if !b.EmitsChanges {
		syntax.RefuseWithHint(option.Span, "end the query in EMIT CHANGES", "a changelog replaces and deletes rows, so the query's results can change")
	}
	option.heeded = true
	b.spell("changelog %q", option.Value)
	table, op := b.latestByKey(r, option.key, option.Span)
	var operation eval.Func
	b.optionally(func() { operation = table.binder.Bind(pathOf([]string{live.OpColumn})) })
	op.Spec.Deletes = func(env *eval.Env) bool {
		v := operation(env)
		isDelete := v.Kind() == value.KindText && strings.EqualFold(v.Text(), live.Delete)
		if !isDelete && !v.IsNull() && !strings.EqualFold(v.Text(), live.Upsert) {
			env.Fail(fmt.Errorf("%s is %s, and in a changelog it must be %s or %s", live.OpColumn, v.Describe(), live.Upsert, live.Delete))
		}
		return isDelete
	}
	b.followStream(&r.feed, &op.Spec.Idleness, "changelog")
	return table
}

// latestByKey returns the live table of the last row that a stream has sent for each key.
func (b *block) latestByKey(r *relation, paths []*syntax.Path, at syntax.Span) (*relation, *logical.Rank) {
	stream, kept := r.sources[0], newKept()
	stored := *stream
	stored.read = func(names []string, at syntax.Span) eval.Func {
		return kept.column(stream.pathText(names), flow.Named, func() (eval.Func, *typed.Expr) {
			if len(names) == 0 {
				return r.binder.Bind(&syntax.Edit{X: new(syntax.Path), Except: []string{live.OpColumn}}), stream.check(nil)
			}
			return stream.read(names, at), stream.check(names)
		}).read
	}
	stored.readSpare = func(names []string) eval.Func { return stored.read(names, at) }
	stored.check = func(names []string) *typed.Expr {
		stored.read(names, at)
		return kept.byText[stream.pathText(names)].value
	}
	table := b.newRelation(r.feed, &stored)
	op := &logical.Rank{Spec: &live.Ranking{Limit: 1, NewestFirst: true}}
	var terms key
	var texts []string
	for _, path := range paths {
		op.Spec.Partition, op.Partition = append(op.Spec.Partition, table.binder.Bind(path)), append(op.Partition, b.checker(r).check(path))
		terms = append(terms, term{source: b.sourceName(stream.alias), path: strings.Join(leadingNames(path), ".")})
		texts = append(texts, syntax.Format(path))
	}
	op.PartitionTexts = texts
	table.then(kept.project)
	table.then(op)
	b.finishing = append(b.finishing, func() { op.Spec.Parts = kept.parts })
	table.becomeLive(at, func() []key { return []key{terms} })
	return table, op
}
