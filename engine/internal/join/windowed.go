package join

import (
	"fmt"
	"slices"

	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/value"
)

// WindowSpec describes how the rows that a window has held go on: as they are, or joined with each other.
type WindowSpec struct {
	// Frame and Rows read a result of the window: its bounds, and what aggregate.Rows gave.
	Frame func(result []value.Value) eval.Frame
	Rows  eval.Func
	// Joins adds the second stream and each later one. The first value of a row is then the number of its stream, from 0.
	Joins []WindowJoin
	// Owners gives, for each value of a row, the stream that has it. A joined row takes each from its owner.
	Owners []int
}

// WindowJoin pairs the joined rows so far with those of the next stream. Its keys find the candidates, and On decides.
type WindowJoin struct {
	*Pairing
	On func(*eval.Env) bool
}

const (
	// absent stands for the missing side of an outer join.
	absent = -1
	// mostPairs bounds the rows of one window's join, where the state has no limit.
	mostPairs = 1 << 24
)

// windowed gives the rows of each window, one in each step.
type windowed struct {
	flow.Outlet
	spec *WindowSpec
	// held is a copy of the window's rows, and rows has each of them. It is nil between windows.
	held  []byte
	rows  [][]byte
	frame eval.Frame
	// tuples has, for each row that goes on, an index in rows for each stream.
	tuples, spare []int32
	sent          int64
	isGiving      bool
	// isPaired is set once tuples are complete. They are not saved, but made again.
	isPaired bool

	out, part flow.HeldRow
	early     []value.Value
	reader    reader
	// first and following chain the candidates of each hash, counting from 1.
	first     map[uint32]int32
	following []int32
}

// NewWindowed returns the operator that follows a window which holds its rows.
func NewWindowed(ctx *flow.Context, next flow.Operator, spec *WindowSpec) flow.Operator {
	layout := flow.NewLayout([]flow.Column{{Name: "window_start()"}, {Name: "window_end()"}})
	return &windowed{Outlet: flow.Outlet{Operator: next, Ctx: ctx, Layout: layout}, spec: spec}
}

func (w *windowed) Row(row *flow.Row) flow.Outcome {
	w.Ctx.Env.Row = row.Values
	w.held = append(w.held[:0], w.spec.Rows(&w.Ctx.Env).Text()...)
	w.frame, w.isGiving = w.spec.Frame(row.Values), true
	if trace := w.Ctx.Trace; trace != nil {
		trace.HoldWindow(w)
	}
	return flow.Use()
}

func (w *windowed) Signal(signal flow.Signal) {
	if signal.Kind != flow.WindowEnd || !w.isGiving {
		w.Outlet.Signal(signal)
	}
}

func (w *windowed) Step() bool {
	if !w.isGiving {
		return false
	}
	if trace := w.Ctx.Trace; trace != nil {
		defer trace.Release(w, 0)()
	}
	env := &w.Ctx.Env
	defer env.Arena.Release(env.Arena.Mark())
	env.Frame.Start, env.Frame.End, env.Frame.IsFinal = w.frame.Start, w.frame.End, w.frame.IsFinal
	if !w.isPaired {
		w.reject(w.pair())
	}
	if width := int64(len(w.spec.Joins) + 1); w.sent*width < int64(len(w.tuples)) && !w.Ctx.IsSpoiled {
		w.load(w.tuples[w.sent*width:][:width])
		w.sent++
		env.StreamTime = w.out.Time
		w.reject(w.Operator.Row(&w.out.Row).Rejection)
		return true
	}
	clear(w.rows)
	w.held, w.rows, w.tuples, w.spare = value.Recycle(w.held), value.Recycle(w.rows), value.Recycle(w.tuples), value.Recycle(w.spare)
	w.sent, w.isGiving, w.isPaired = 0, false, false
	w.Outlet.Signal(flow.Signal{Kind: flow.WindowEnd})
	return true
}

// reject leaves the window with no result, unless the rejection is nil.
func (w *windowed) reject(rejection *flow.Rejection) {
	if rejection != nil {
		w.Ctx.Spoil()
		w.Report(&flow.Row{Values: []value.Value{value.Int(w.frame.Start), value.Int(w.frame.End)}}, rejection)
	}
}

// load puts into out, and into the Env, the row that is made of the first few streams' rows.
func (w *windowed) load(tuple []int32) {
	env := &w.Ctx.Env
	if w.spec.Joins == nil {
		w.out.Load(w.rows[tuple[0]])
		env.Row, env.Early = w.out.Values, w.out.Early
		return
	}
	w.out.Values = slices.Grow(w.out.Values[:0], len(w.spec.Owners))[:len(w.spec.Owners)]
	clear(w.out.Values)
	for stream, index := range slices.Backward(tuple) {
		if index != absent {
			w.overlay(stream, index)
			w.early, w.out.Time = append(w.early[:0], w.part.Early...), w.part.Time
		}
	}
	env.Row, env.Early = w.out.Values, w.early
}

// overlay sets the values of out that one stream owns.
func (w *windowed) overlay(stream int, index int32) {
	w.part.Load(w.rows[index])
	for slot, owner := range w.spec.Owners {
		if owner == stream {
			w.out.Values[slot] = w.part.Values[slot]
		}
	}
}

// pair lists the rows that go on.
func (w *windowed) pair() *flow.Rejection {
	w.isPaired = true
	byStream := make([][]int32, len(w.spec.Joins))
	for rest := w.held; len(rest) > 0; {
		var row []byte
		row, rest = state.NextBytes(rest)
		index, stream := int32(len(w.rows)), int64(0)
		w.rows = append(w.rows, row)
		if w.spec.Joins != nil {
			w.part.Load(row)
			stream = w.part.Values[0].Int()
		}
		if stream == 0 {
			w.tuples = append(w.tuples, index)
		} else {
			byStream[stream-1] = append(byStream[stream-1], index)
		}
	}
	for i, join := range w.spec.Joins {
		step := pairer{windowed: w, WindowJoin: join, stream: i + 1, rights: byStream[i], tuple: make([]int32, i+2)}
		w.spare = w.spare[:0]
		if rejection := step.run(); rejection != nil {
			w.tuples = w.tuples[:0]
			return rejection
		}
		w.tuples, w.spare = w.spare, w.tuples
	}
	return nil
}

// pairer runs one join. It reads tuples, whose length is the number of the stream that it adds, and fills spare.
type pairer struct {
	*windowed
	WindowJoin
	stream int
	rights []int32
	// tuple is the pair under way.
	tuple []int32
}

func (p *pairer) count(side int) int {
	if side == Left {
		return len(p.tuples) / p.stream
	}
	return len(p.rights)
}

// choose puts a side's row, which may be absent, into the tuple.
func (p *pairer) choose(side, row int) {
	switch {
	case side == Right && row == absent:
		p.tuple[p.stream] = absent
	case side == Right:
		p.tuple[p.stream] = p.rights[row]
	case row == absent:
		for i := range p.stream {
			p.tuple[i] = absent
		}
	default:
		copy(p.tuple, p.tuples[row*p.stream:][:p.stream])
	}
}

// hashOf returns that of the key of a side's row, which it leaves alone in the tuple. canMatch is false for a key with a NULL.
func (p *pairer) hashOf(side, row int) (hash uint32, canMatch bool) {
	env := &p.Ctx.Env
	defer env.Arena.Release(env.Arena.Mark())
	p.choose(side, row)
	p.choose(1-side, absent)
	p.load(p.tuple)
	p.reader.readKeys(p.Pairing, side, env)
	return state.Hash(p.reader.key), !p.reader.null
}

// run goes by the order of the left rows, or in a right join by that of the right ones.
func (p *pairer) run() *flow.Rejection {
	outer, inner := Left, Right
	if p.Keep[Right] && !p.Keep[Left] {
		outer, inner = Right, Left
	}
	p.index(inner)
	isMatched := make([]bool, p.count(inner))
	for row := range p.count(outer) {
		if rejection := p.probe(outer, row, isMatched); rejection != nil {
			return rejection
		}
	}
	p.choose(outer, absent)
	for row := 0; row < len(isMatched) && p.Keep[inner]; row++ {
		if !isMatched[row] {
			p.choose(inner, row)
			p.spare = append(p.spare, p.tuple...)
		}
	}
	return p.Ctx.Failed()
}

func (p *pairer) index(side int) {
	count := p.count(side)
	p.first, p.following = make(map[uint32]int32, count), make([]int32, count)
	for row := count - 1; row >= 0; row-- { // each goes to the front of its chain
		if hash, canMatch := p.hashOf(side, row); canMatch {
			p.following[row], p.first[hash] = p.first[hash], int32(row+1)
		}
	}
}

func (p *pairer) probe(side, row int, isMatched []bool) *flow.Rejection {
	hash, canMatch := p.hashOf(side, row)
	before := len(p.spare)
	for n := p.first[hash]; n > 0 && canMatch; n = p.following[n-1] {
		p.choose(1-side, int(n-1))
		if p.holds() {
			isMatched[n-1], p.spare = true, append(p.spare, p.tuple...)
		}
	}
	if len(p.spare) == before && p.Keep[side] {
		p.choose(1-side, absent)
		p.spare = append(p.spare, p.tuple...)
	}
	if rejection := p.Ctx.Failed(); rejection != nil {
		return rejection
	}
	return p.checkRoom()
}

func (p *pairer) holds() bool {
	env := &p.Ctx.Env
	env.Watchdog.Check(0)
	defer env.Arena.Release(env.Arena.Mark())
	p.load(p.tuple)
	return p.On(env)
}

// checkRoom holds the pairs to the query's limit on bytes. They last for one window, and are not charged.
func (p *pairer) checkRoom() *flow.Rejection {
	const indexBytes = 4
	if len(p.spare)/len(p.tuple) > mostPairs {
		return flow.Reject(flow.TooLarge, fmt.Errorf("the join of one window passes the limit of %d rows", mostPairs))
	}
	budget := state.Budget{MaxBytes: p.Ctx.Budget.MaxBytes}
	return flow.Reject(flow.StateFull, budget.Check(0, indexBytes*len(p.spare)))
}

func (w *windowed) Transfer(a *state.Archive) {
	a.Section("rows of a window", 1)
	a.Bool(&w.isGiving)
	a.Bytes(&w.held)
	a.Int(&w.sent)
	a.Int(&w.frame.Start)
	a.Int(&w.frame.End)
	a.Bool(&w.frame.IsFinal)
	if a.Restoring() && w.sent > 0 && !a.Failed() {
		w.pair() // which succeeded before any row was sent
	}
}
