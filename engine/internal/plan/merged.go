package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/join"
	"github.com/weirsql/weir/engine/internal/logical"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/typed"
	"github.com/weirsql/weir/engine/internal/value"
)

// merged is the rows of the streams that share a window, in one feed. Each has a place for the columns
// of every stream, and fills those of its own. Its first value is the number of its stream.
type merged struct {
	*relation
	// projects has that of each stream, and columns and owners describe each place.
	projects []*logical.Project
	columns  []logical.Column
	owners   []int
	// fetches holds what looks up each remote table, by its alias.
	fetches map[string]*fetching
}

// fetching is the lookup of a remote table ahead of its join.
type fetching struct {
	op   *logical.Fetch
	feed *logical.Node
	// holds describes the value in which a row carries the table's rows.
	holds *typed.Expr
}

// fetchedMark starts the name under which the first source has such a value. It is no UTF-8, so no field has it.
const fetchedMark = "\xfe"

func readNull(*eval.Env) value.Value { return value.Null }

// add gives the rows of one stream a column, and returns its slot.
func (m *merged) add(stream int, name string, read eval.Func, holds *typed.Expr) int {
	column := logical.Column{Column: flow.Column{Name: name, Role: flow.Named}, Value: holds}
	m.columns, m.owners = append(m.columns, column), append(m.owners, stream)
	for i, project := range m.projects {
		if i == stream {
			project.Columns, project.Values = append(project.Columns, column), append(project.Values, read)
		} else {
			project.Columns, project.Values = append(project.Columns, column), append(project.Values, readNull)
		}
	}
	return len(m.owners) - 1
}

// mergeStreams makes one relation of FROM and the streams that are joined to it, and looks up its remote tables.
func (b *block) mergeStreams() {
	m, sides := &merged{fetches: map[string]*fetching{}}, []*relation{b.relation}
	for _, j := range b.first.streams {
		sides = append(sides, b.from(j.Source))
	}
	var feeds []feed
	var sources []*source
	for stream, side := range sides {
		m.projects = append(m.projects, &logical.Project{IsImplied: true})
		side.then(m.projects[stream])
		feeds, sources = append(feeds, side.feed), append(sources, m.carry(stream, side.sources[0]))
	}
	m.add(0, "the stream", nil, &typed.Expr{Op: "the stream", Type: typed.Integer})
	for stream, project := range m.projects {
		project.Values[0] = func(*eval.Env) value.Value { return value.Int(int64(stream)) }
	}
	if len(feeds) > 1 {
		feeds[0] = merge(new(logical.Union), feeds...)
	}
	m.relation = b.newRelation(feeds[0], sources...)
	m.stored = func() (*flow.Layout, *typed.Expr) { return logical.LayoutOf(m.columns), logical.ObjectOf(m.columns) }
	b.relation, b.first.merged = m.relation, m
	for _, j := range b.first.tables {
		if b.isRemote(j) {
			f := &fetching{op: new(logical.Fetch), feed: b.node, holds: &typed.Expr{}}
			m.fetches[j.Source.Alias], f.op.Slot = f, m.add(0, "the rows of "+j.Source.Alias, readNull, f.holds)
			b.then(f.op)
		}
	}
}

// carry returns a stream as the merged rows hold it.
func (m *merged) carry(stream int, s *source) *source {
	carried, slots := *s, map[string]eval.Func{}
	carried.read = func(names []string, at syntax.Span) eval.Func {
		if len(names) == 1 && strings.HasPrefix(names[0], fetchedMark) {
			return eval.Slot(m.fetches[names[0][len(fetchedMark):]].op.Slot)
		}
		text := s.pathText(names)
		if slots[text] == nil {
			slots[text] = eval.Slot(m.add(stream, text, s.read(names, at), s.check(names)))
		}
		return slots[text]
	}
	carried.readSpare = func(names []string) eval.Func { return carried.read(names, syntax.Span{}) }
	return &carried
}

// streamsIn returns the numbers of the streams that an expression names. A bare name counts for none.
func (m *merged) streamsIn(expressions ...syntax.Expr) (streams []int) {
	for _, e := range expressions {
		syntax.Walk(e, func(e syntax.Expr) {
			if path, isPath := fieldPath(e); isPath && path.Qualified {
				streams = append(streams, slices.IndexFunc(m.sources, func(s *source) bool { return s.alias == path.Source }))
			}
		})
	}
	slices.Sort(streams)
	return slices.Compact(streams)
}

// filterStreams applies a window's FILTER. A part of it that names only some of the streams passes the rows of the others.
func (b *block) filterStreams(filter syntax.Expr) {
	if b.first.streams == nil {
		b.filter("FILTER", filter, b.binder, b.checker(b.relation))
		return
	}
	for _, e := range conjuncts(filter) {
		holds, streams := b.binder.Condition(e), b.first.merged.streamsIn(e)
		passes := func(env *eval.Env) bool {
			return streams != nil && !slices.Contains(streams, int(env.Row[0].Int())) || holds(env)
		}
		b.then(&logical.Filter{Clause: "FILTER", Text: syntax.Format(e), Holds: passes, Condition: b.checker(b.relation).check(e)})
	}
}

// joinStreams binds the joins inside each window.
func (b *block) joinStreams() {
	op, m := b.first.rows, b.first.merged
	for i, clause := range b.first.streams {
		b.HasStreamJoin = true
		b.spell("join %q %t %t %q", clause.Source.Alias, clause.KeepLeft, clause.KeepRight, syntax.Format(clause.On))
		j := &joining{block: b, Join: clause, pairing: &join.Pairing{Calendar: b.calendar(), Keep: [2]bool{clause.KeepLeft, clause.KeepRight}}}
		j.sides = [2]*relation{b.newRelation(feed{}, m.sources[:i+1]...), b.newRelation(feed{}, m.sources[i+1])}
		j.assignBareNames()
		for _, e := range conjuncts(j.On) {
			if left, right, isKey := j.keyOf(e); isKey {
				keys := &j.pairing.Keys
				keys[join.Left], keys[join.Right] = append(keys[join.Left], j.sides[join.Left].binder.Bind(left)), append(keys[join.Right], b.binder.Bind(right))
			}
		}
		on := b.newRelation(feed{}, m.sources[:i+2]...).binder.Condition(j.On)
		op.Spec.Joins = append(op.Spec.Joins, join.WindowJoin{Pairing: j.pairing, On: on})
		op.Joins = append(op.Joins, logical.Pairs{Pairing: j.pairing, Partner: clause.Source.Alias, On: b.checker(b.relation).check(j.On), OnText: syntax.Format(j.On)})
	}
	if m != nil {
		b.finishing = append(b.finishing, func() { op.Spec.Owners = m.owners })
	}
}

// fetching returns what has looked the join's table up, or nil if the join does that itself.
func (j *joining) fetching() *fetching {
	if j.first == nil || j.first.merged == nil {
		return nil
	}
	return j.first.merged.fetches[j.Source.Alias]
}

// fetchEarly moves a lookup to where its rows arrive. key is that of the table, or nil.
func (j *joining) fetchEarly(lookup *Lookup, f *fetching, key syntax.Expr) {
	m, asked := j.first.merged, []syntax.Expr{key}
	for _, e := range conjuncts(j.On) {
		if left, _, isKey := j.keyOf(e); isKey {
			asked = append(asked, left)
		}
	}
	streams := m.streamsIn(asked...)
	if len(streams) > 1 || slices.Contains(streams, -1) {
		syntax.RefuseWithHint(j.On.Pos(), "look it up in a second rule, which reads this one's results",
			"the table %s is looked up as rows arrive, so its key must come from one stream", lookup.Name)
	}
	lookup.Asks = &join.Pairing{Calendar: j.calendar()}
	lookup.Asks.Keys[join.Left] = m.binder.BindAll(asked[1:])
	if key != nil {
		lookup.Key = m.binder.Bind(key)
	}
	if len(streams) > 0 {
		m.owners[f.op.Slot] = streams[0]
	}
	lookup.Feed, f.op.Remote = f.feed, lookup.Remote
	lookup.Fetched = j.sides[join.Left].sources[0].read([]string{fetchedMark + j.Source.Alias}, j.Span)
	f.holds.Args = j.checker(m.relation).checkAll(asked[1:])
	j.finishing = append(j.finishing, func() {
		f.holds.Op = fmt.Sprint(lookup.Name, syntax.Format(key), logical.NamesOf(slices.Concat(j.pairing.KeyParts[join.Right], j.pairing.Parts(join.Right))))
	})
}
