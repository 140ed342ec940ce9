package match

import (
	"encoding/binary"
	"slices"

	"github.com/weirsql/weir/engine/internal/aggregate"
	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/value"
)

// cursor shows expressions the rows of the partition at work.
type cursor struct {
	*partition
	ctx     *flow.Context
	symbols []string
	// ended is set when no more rows will come.
	ended            bool
	current, visited []value.Value
	// shown and shownAs are the position and the symbol of the row in current.
	shown   int64
	shownAs int32
}

// These stand in the place of a symbol, for a row that is in no match and for one at which an empty match begins.
const (
	noSymbol   = -1
	emptyMatch = -2
)

func newCursor(ctx *flow.Context, spec *Spec) *cursor {
	slots := FirstColumnSlot + len(spec.Columns)
	return &cursor{ctx: ctx, symbols: spec.Symbols, current: make([]value.Value, slots), visited: make([]value.Value, slots)}
}

// load fills the slots with a row.
func (c *cursor) load(slots []value.Value, position int64, symbol int32) {
	if symbol >= 0 {
		slots[ClassifierSlot] = value.Text(c.symbols[symbol])
	} else {
		slots[ClassifierSlot] = value.Null
	}
	data := c.row(position).data[len(c.symbols):]
	for i := FirstColumnSlot; i < len(slots); i++ {
		switch {
		case state.StartsWithPlainFloat(data):
			slots[i], data = state.NextPlainFloat(data)
		case state.StartsWithShortText(data):
			slots[i], data = state.NextShortText(data)
		default:
			slots[i], data = state.NextValue(data)
		}
	}
}

// show makes a row the one that expressions read.
func (c *cursor) show(position int64, symbol int32) {
	c.load(c.current, position, symbol)
	c.ctx.Env.Row, c.shown, c.shownAs = c.current, position, symbol
}

// turnTo makes expressions read another row, until the Env is given current again.
func (c *cursor) turnTo(position int64, symbol int32) {
	if position == c.shown && symbol == c.shownAs {
		c.ctx.Env.Row = c.current
		return
	}
	c.load(c.visited, position, symbol)
	c.ctx.Env.Row = c.visited
}

// visit evaluates read over another row, and gives NULL if there is none.
func (c *cursor) visit(position int64, symbol int32, read eval.Func) value.Value {
	if position < c.base || position >= c.released {
		return value.Null
	}
	c.turnTo(position, symbol)
	v := read(&c.ctx.Env)
	c.ctx.Env.Row = c.current
	return v
}

// judge tests rows against DEFINE.
//
// A thread's registers are all that DEFINE can learn of its past: for each term that
// needs history, an aggregate's state or its span, or the marks of the rows that a navigation may go to.
type judge struct {
	*cursor
	spec       *Spec
	aggregates []*aggregate.Single // by term
	spans      []*spans            // by term, for those that have them
	remembers  bool
	ask        func(int) value.Value

	position int64
	parts    [][]byte // the registers under test, by term
	part     []byte
	// waits is set when a definition needs a row that has not come. While impatient or retracing, it fails instead.
	waits, impatient, retracing bool
	// failure is the first error since it was last reported.
	failure *flow.Rejection
}

// A mark is a row's position and symbol.
const markBytes = 12

func newJudge(spec *Spec, c *cursor) *judge {
	j := &judge{
		cursor: c, spec: spec, aggregates: newAggregates(spec.DefineTerms, &c.ctx.Env),
		remembers: slices.ContainsFunc(spec.DefineTerms, (*Term).NeedsHistory), parts: make([][]byte, len(spec.DefineTerms)),
	}
	for i, term := range spec.DefineTerms {
		j.spans = append(j.spans, newSpans(spec.Program, term, j.aggregates[i]))
	}
	j.ask = j.term
	return j
}

// newAggregates charges nothing: their state is in registers, or lasts for one match.
func newAggregates(terms []*Term, env *eval.Env) []*aggregate.Single {
	all := make([]*aggregate.Single, len(terms))
	for i, term := range terms {
		if term.Kind == Aggregation {
			all[i] = aggregate.NewSingle(term.Aggregate, env, new(state.Budget))
		}
	}
	return all
}

func (j *judge) goTo(position int64) { j.position, j.waits = position, false }

// test reports whether a thread takes the row as symbol, and appends the registers that it then has to next.
func (j *judge) test(symbol int32, registers, next []byte) (_ []byte, takes bool) {
	definition, verdict := j.spec.Definitions[symbol], &j.row(j.position).data[symbol]
	if *verdict == fails || *verdict == holds && !j.remembers {
		return next, *verdict == holds
	}
	env := &j.ctx.Env
	defer env.Arena.Release(env.Arena.Mark())
	j.show(j.position, symbol)
	if j.remembers {
		next = j.remember(symbol, registers, next)
	}
	takes = !j.fails()
	if *verdict == holds || !takes {
		return next, takes
	}
	env.Ask = j.ask
	invalid := env.Invalid
	takes = definition.Holds(env)
	if j.waits {
		_, env.Invalid = env.TakeErr(), invalid // they may come from the missing row's NULL
		j.waits = !j.impatient && !j.retracing
		return next, false
	}
	takes = !j.fails() && takes
	if definition.Reads != History {
		*verdict = verdictOf(takes)
	}
	return next, takes
}

func verdictOf(takes bool) byte {
	if takes {
		return holds
	}
	return fails
}

func (j *judge) fails() bool {
	rejection := j.ctx.Failed()
	if j.failure == nil && !j.retracing {
		j.failure = rejection
	}
	return rejection != nil
}

func (j *judge) remember(symbol int32, registers, next []byte) []byte {
	for i, term := range j.spec.DefineTerms {
		if !term.NeedsHistory() {
			continue
		}
		var part []byte
		part, registers = state.NextBytes(registers)
		if term.Set.Has(symbol) {
			j.part = j.add(i, symbol, part, value.Recycle(j.part))
			part = j.part
		} else if j.spans[i] != nil && isSpan(part) {
			_, result := readSpan(part)
			j.part = append(appendSpanStart(value.Recycle(j.part), spanEnded), result...)
			part = j.part
		}
		next = state.AppendBytes(next, part)
		j.parts[i] = next[len(next)-len(part):]
	}
	return next
}

// add appends to next what a term's register becomes with the row.
func (j *judge) add(i int, symbol int32, part, next []byte) []byte {
	term := j.spec.DefineTerms[i]
	if !term.Classifies {
		symbol = noSymbol // so that more threads are alike
	}
	switch {
	case j.spans[i] != nil && (len(part) == 0 || isSpan(part)):
		return j.spans[i].add(j, part, next)
	case term.Kind == Aggregation:
		j.aggregates[i].Read(j.row(j.position).time)
		return j.aggregates[i].AddPacked(next, part, j.position+1)
	case !term.FromFirst: // the newest mark comes first
		return append(appendMark(next, j.position, symbol), part[:min(int64(len(part)), term.Index*markBytes)]...)
	}
	// Until the wanted row, the mark's position counts down from -1.
	position := int64(0)
	if len(part) > 0 {
		position, _ = readMark(part)
		if position >= 0 {
			return append(next, part...)
		}
	}
	if -position < term.Index {
		return appendMark(next, position-1, noSymbol)
	}
	return appendMark(next, j.position, symbol)
}

func appendMark(dst []byte, position int64, symbol int32) []byte {
	return binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint64(dst, uint64(position)), uint32(symbol))
}

func readMark(mark []byte) (position int64, symbol int32) {
	return int64(binary.LittleEndian.Uint64(mark)), int32(binary.LittleEndian.Uint32(mark[8:]))
}

func (j *judge) term(i int) value.Value {
	term, part := j.spec.DefineTerms[i], j.parts[i]
	position, symbol := j.position, int32(noSymbol)
	switch {
	case j.spans[i] != nil && isSpan(part):
		_, stored := readSpan(part)
		result, _ := state.NextValue(stored)
		return result
	case term.Kind == Aggregation:
		return j.ctx.Env.Arena.Keep(j.aggregates[i].ResultPacked(part))
	case term.Kind == MatchNumber:
		return value.Int(j.matches + 1)
	case term.NeedsHistory():
		if !term.FromFirst {
			part = part[min(int64(len(part)), term.Index*markBytes):]
		}
		if len(part) == 0 {
			return value.Null
		}
		position, symbol = readMark(part)
		if position < 0 {
			return value.Null
		}
	}
	j.waits = j.waits || position+term.Move >= j.released && !j.ended
	return j.visit(position+term.Move, symbol, term.Read)
}
