package match

import (
	"cmp"
	"slices"

	"github.com/weirsql/weir/engine/internal/aggregate"
	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/value"
)

// measurer computes the terms of MEASURES over one match.
type measurer struct {
	*cursor
	spec       *Spec
	aggregates []*aggregate.Single // by term
	progress   []progress          // by term
	ask        func(int) value.Value
	looksAhead bool

	start  int64
	labels []label
	// rows is how many of the match a running term sees.
	rows int
}

// progress is how far a term has read the match.
type progress struct {
	rows int
	// members are the offsets of the rows in its set.
	members []int32
	cell    aggregate.Cell
	hasRows bool // whether cell has taken a row
	err     error
}

func newMeasurer(spec *Spec, c *cursor) *measurer {
	m := &measurer{cursor: c, spec: spec, aggregates: newAggregates(spec.MeasureTerms, &c.ctx.Env), progress: make([]progress, len(spec.MeasureTerms))}
	m.ask, m.looksAhead = m.term, slices.ContainsFunc(spec.MeasureTerms, func(term *Term) bool { return term.Move > 0 })
	return m
}

// reset forgets what the terms have read.
func (m *measurer) reset() {
	for i := range m.progress {
		p := &m.progress[i]
		if p.cell != aggregate.Empty {
			m.aggregates[i].Free(p.cell)
		}
		p.rows, p.members, p.cell, p.hasRows, p.err = 0, p.members[:0], aggregate.Empty, false, nil
	}
}

// lacksRow reports whether NEXT goes to a row that is still to come.
func (m *measurer) lacksRow() bool {
	if m.ended || !m.looksAhead {
		return false
	}
	defer m.reset()
	m.rows = len(m.labels)
	for i, term := range m.spec.MeasureTerms {
		if term.Move <= 0 {
			continue
		}
		if offset, found := m.anchor(i); found && m.start+offset+term.Move >= m.released {
			return true
		}
	}
	return false
}

// members reads on, as far as a term may see, and returns the offsets of the rows in its set.
func (m *measurer) members(i int) []int32 {
	term, p, rows := m.spec.MeasureTerms[i], &m.progress[i], m.rows
	if term.Final {
		rows = len(m.labels)
	}
	for ; p.rows < rows; p.rows++ {
		if term.Set.Has(m.labels[p.rows].symbol) {
			p.members = append(p.members, int32(p.rows))
		}
	}
	return p.members
}

func (m *measurer) anchor(i int) (offset int64, found bool) {
	term, members := m.spec.MeasureTerms[i], m.members(i)
	switch {
	case term.Index >= int64(len(members)):
		return 0, false
	case term.FromFirst:
		return int64(members[term.Index]), true
	default:
		return int64(members[int64(len(members))-1-term.Index]), true
	}
}

func (m *measurer) term(i int) value.Value {
	switch m.spec.MeasureTerms[i].Kind {
	case MatchNumber:
		return value.Int(m.matches)
	case MatchTime:
		if len(m.labels) == 0 {
			return value.Null
		}
		return value.ZonedTime(m.row(m.start+int64(len(m.labels))-1).time, m.ctx.Env.Zone)
	case Aggregation:
		return m.aggregate(i)
	default:
		return m.navigate(i)
	}
}

func (m *measurer) navigate(i int) value.Value {
	offset, found := m.anchor(i)
	if !found {
		return value.Null
	}
	term, symbol := m.spec.MeasureTerms[i], int32(noSymbol)
	offset += term.Move
	if offset >= 0 && offset < int64(len(m.labels)) {
		symbol = m.labels[offset].symbol
	}
	return m.visit(m.start+offset, symbol, term.Read)
}

func (m *measurer) aggregate(i int) value.Value {
	single, p, env := m.aggregates[i], &m.progress[i], &m.ctx.Env
	if p.cell == aggregate.Empty {
		p.cell = single.New()
	}
	earlier, read := env.TakeErr(), len(p.members)
	for _, offset := range m.members(i)[read:] {
		position := m.start + int64(offset)
		m.turnTo(position, m.labels[offset].symbol)
		if time := m.row(position).time; !p.hasRows || !single.AddPlain(p.cell, env.Row, time) {
			p.take(single, env, time)
		}
	}
	env.Row = m.current
	if earlier != nil || p.err != nil {
		return env.Fail(cmp.Or(earlier, p.err))
	}
	return env.Arena.Keep(single.Result(p.cell))
}

// take adds the Env's row to the term's cell.
func (p *progress) take(single *aggregate.Single, env *eval.Env, time int64) {
	mark := env.Arena.Mark()
	single.Read(time)
	if err := env.TakeErr(); err == nil {
		single.Take(p.cell)
		p.hasRows = true
	} else if p.err == nil {
		p.err = err
	}
	env.Arena.Release(mark)
}

// skipTarget returns the offset of the row that SKIP TO names, or -1.
func (m *measurer) skipTarget(last bool) int {
	inSet := func(l label) bool { return m.spec.SkipTo.Has(l.symbol) }
	if !last {
		return slices.IndexFunc(m.labels, inSet)
	}
	for offset, l := range slices.Backward(m.labels) {
		if inSet(l) {
			return offset
		}
	}
	return -1
}
