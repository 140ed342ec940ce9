// Package join pairs the rows of a stream with those of another, with a table's, or with an array's elements.
package join

import (
	"bytes"
	"slices"

	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/jsonrow"
	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/typed"
	"github.com/weirsql/weir/engine/internal/value"
)

// The sides of a join, which index its arrays.
const (
	Left = iota
	Right
)

// Pairing is what every join knows: which rows match, and which of their columns go on.
type Pairing struct {
	Calendar value.Calendar
	// Keys holds each side of the equalities.
	Keys     [2][]eval.Func
	KeyParts [2][]*typed.Part
	// NullMatches lists the keys in which NULL matches NULL, as with IS NOT DISTINCT FROM.
	NullMatches []int
	// Conditions are the rest of ON. They read the joined row.
	Conditions []func(*eval.Env) bool
	// Keep makes a side's unmatched rows go on, with NULLs for the other.
	Keep [2]bool
	// StopsAtFirst pairs a row with only the first match of a table.
	StopsAtFirst bool

	// reads take the columns from each side, and slots are their places in the joined row.
	reads  [2]eval.Operands
	slots  [2][]int
	spares [2][]spare
	// columns are those of both sides, in the order of their slots.
	columns []*typed.Part
}

// Carry adds a column that read takes from one side's rows, and returns its slot in the joined row.
func (p *Pairing) Carry(side int, read eval.Func, column *typed.Part) int {
	slot := len(p.columns)
	p.reads[side], p.slots[side], p.columns = append(p.reads[side], eval.OperandOf(read)), append(p.slots[side], slot), append(p.columns, column)
	return slot
}

// Layout is that of the joined row, once every column is carried.
func (p *Pairing) Layout() *flow.Layout {
	columns := make([]flow.Column, len(p.columns))
	for i, column := range p.columns {
		columns[i] = flow.Column{Name: column.Name, Role: flow.Named}
	}
	return flow.NewLayout(columns)
}

// Columns returns what a joined row holds: the columns in the order of their slots, then each side's spare ones.
func (p *Pairing) Columns() []*typed.Part {
	return slices.Concat(p.columns, p.spareParts(Left), p.spareParts(Right))
}

// Parts returns what a side's stored rows hold after their keys: its columns, then its spare ones.
func (p *Pairing) Parts(side int) (parts []*typed.Part) {
	for _, slot := range p.slots[side] {
		parts = append(parts, p.columns[slot])
	}
	return append(parts, p.spareParts(side)...)
}

// reader turns one side's row into a hash key and the bytes that are stored: its keys, then its columns.
type reader struct {
	key, data []byte
	// null is set when a key is NULL, so that the row can match nothing.
	null bool
}

func (r *reader) read(p *Pairing, side int, env *eval.Env) {
	r.readKeys(p, side, env)
	r.data = p.appendColumns(r.data, side, env)
}

// appendColumns appends what is stored of the row in env after its keys.
func (p *Pairing) appendColumns(dst []byte, side int, env *eval.Env) []byte {
	dst = p.reads[side].AppendStored(dst, env)
	if p.spares[side] != nil {
		return p.appendSpares(dst, side, env)
	}
	return dst
}

func (r *reader) readKeys(p *Pairing, side int, env *eval.Env) {
	hashKey, data, null := value.Recycle(r.key), value.Recycle(r.data), false
	for i, key := range p.Keys[side] {
		v := key(env)
		if state.IsShortText(v) && p.isWord(v) {
			hashKey, data = state.AppendShortText(hashKey, v), state.AppendShortText(data, v)
			continue
		}
		data = state.AppendValue(data, v)
		if v.IsNull() && slices.Contains(p.NullMatches, i) {
			v = value.Bool(false) // any hash will do, since equalKeys tells them apart
		}
		if !p.isWord(v) {
			v, null = p.hashed(v), null || v.IsNull()
		}
		hashKey = env.Keyer.Append(hashKey, v)
	}
	if null {
		hashKey = state.AppendValue(hashKey[:0], value.Null)
	}
	r.key, r.data, r.null = hashKey, data, null
}

// Equate gives the same for any two keys that can be equal.
func (p *Pairing) Equate(v value.Value) value.Value {
	switch {
	case v.IsNull():
		return value.Null
	case p.isWord(v):
		return v
	default:
		return p.hashed(v)
	}
}

// isWord picks out, at a glance, most text that equals nothing but itself: no number or date begins with a letter.
// It leaves out short words that may be true or false.
func (p *Pairing) isWord(v value.Value) bool {
	if v.Kind() != value.KindText || v.Text() == "" || p.Calendar.Layout != nil {
		return false
	}
	letter := v.Text()[0] | 0x20
	return letter-'a' < 26 && (len(v.Text()) > len("false") || letter != 't' && letter != 'f')
}

// hashed gives the same for any two values that = can find equal: 1 and '1', or a boolean or a timestamp
// and its text. It also does for some that are not, such as '1' and '1.0', which equalKeys tells apart.
func (p *Pairing) hashed(v value.Value) value.Value {
	if nanos, err := p.Calendar.Instant(v, value.ByMagnitude); err == nil {
		return value.Int(nanos)
	}
	if n, ok := v.Number(); ok {
		return n
	}
	if b, ok := v.SpelledBool(); ok {
		return b
	}
	return v
}

// joined is the row that a join builds and sends.
type joined struct {
	*Pairing
	ctx *flow.Context
	out flow.Row
	// copied holds the spare columns of the rows that were copied.
	copied [2][]byte
	// moves copy each side's columns, if all are slots of its rows and none is spare. They are nil otherwise.
	moves [2][]move
	// keySlots has the slot of each side's key if that is one field, and is negative otherwise.
	keySlots [2]int
}

type move struct{ from, to int }

func newJoined(ctx *flow.Context, next flow.Operator, p *Pairing) (joined, flow.Outlet) {
	j := joined{Pairing: p, ctx: ctx, out: flow.Row{Values: make([]value.Value, p.width())}, keySlots: [2]int{-1, -1}}
	for side, keys := range p.Keys {
		if len(keys) == 1 {
			j.keySlots[side] = eval.OperandOf(keys[0]).Slot
		}
		if p.spares[side] == nil && !slices.ContainsFunc(p.reads[side], func(read eval.Operand) bool { return read.Slot < 0 }) {
			for i, read := range p.reads[side] {
				j.moves[side] = append(j.moves[side], move{read.Slot, p.slots[side][i]})
			}
		}
	}
	return j, flow.Outlet{Operator: next, Ctx: ctx, Layout: p.Layout()}
}

// wordKey returns a row's key if that is one field with a short word, as most are. Its hash key is then the same as its stored form.
func (j *joined) wordKey(side int, values []value.Value) (word string, ok bool) {
	slot := j.keySlots[side]
	if slot < 0 {
		return "", false
	}
	v := values[slot]
	return v.Text(), state.IsShortText(v) && j.isWord(v)
}

func (j *joined) equalKeys(a, b []byte) bool {
	for range j.Keys[Left] {
		var x, y value.Value
		x, a = state.NextValue(a)
		y, b = state.NextValue(b)
		if !j.ctx.Env.Same(x, y) {
			return false
		}
	}
	return true
}

// load sets one side's columns from stored bytes, and returns the bytes of its keys.
func (j *joined) load(side int, data []byte) (keys []byte) {
	columns := data
	for range j.Keys[side] {
		_, columns = state.NextValue(columns)
	}
	j.loadColumns(side, columns)
	return data[:len(data)-len(columns)]
}

// loadIfEqual is load for a row whose keys equal these. Most often they are the same bytes.
func (j *joined) loadIfEqual(side int, data, keys []byte) bool {
	switch {
	case bytes.HasPrefix(data, keys):
		j.loadColumns(side, data[len(keys):])
	case j.equalKeys(keys, data):
		j.load(side, data)
	default:
		return false
	}
	return true
}

func (j *joined) loadColumns(side int, columns []byte) {
	values := j.out.Values
	for _, slot := range j.slots[side] {
		switch {
		case state.StartsWithShortText(columns):
			values[slot], columns = state.NextShortText(columns)
		case state.StartsWithPlainFloat(columns):
			values[slot], columns = state.NextPlainFloat(columns)
		default:
			values[slot], columns = state.NextValue(columns)
		}
	}
	if len(values) > len(j.columns) {
		j.setSpares(side, columns)
	}
}

// describe returns a stored row as JSON: its keys and columns, and nothing of the other side.
func (j *joined) describe(side int, data []byte) []byte {
	out := []byte{'{'}
	for _, part := range slices.Concat(j.KeyParts[side], j.Parts(side)[:len(j.slots[side])]) {
		var v value.Value
		v, data = state.NextValue(data)
		out = j.ctx.Env.JSON.Put(out, string(jsonrow.AppendText(nil, part.Name))+":", v, 0)
	}
	return j.ctx.Env.JSON.Close(out)
}

// copy sets one side's columns from a row of that side.
func (j *joined) copy(side int, values []value.Value) {
	j.ctx.Env.Row = values
	if j.moves[side] == nil {
		j.compute(side)
		return
	}
	out := j.out.Values
	for _, m := range j.moves[side] {
		out[m.to] = values[m.from]
	}
}

// copyAsStored is loadColumns for a row that is still at hand, whose floats then need no formatting. It reports false
// if the columns must be loaded, because one is computed or might come back from its stored form as another.
func (j *joined) copyAsStored(side int, values []value.Value) bool {
	const exactDigits = 15
	out := j.out.Values
	for _, m := range j.moves[side] {
		v := values[m.from]
		if v.Kind() != value.KindText && (!v.IsPlainNumber() || len(v.Text()) > exactDigits) {
			return false
		}
		out[m.to] = v
	}
	return j.moves[side] != nil
}

// compute sets one side's columns from the Env's row.
func (j *joined) compute(side int) {
	env, out := &j.ctx.Env, j.out.Values
	slots := j.slots[side]
	for i, column := range j.reads[side] {
		out[slots[i]] = column.Read(env)
	}
	if j.spares[side] != nil {
		j.copied[side] = j.appendSpares(value.Recycle(j.copied[side]), side, env)
		j.setSpares(side, j.copied[side])
	}
}

func (j *joined) blank(side int) {
	for _, slot := range j.slots[side] {
		j.out.Values[slot] = value.Null
	}
	j.setSpares(side, nil)
}

// holds tests the conditions on the joined row. One that fails counts as
// holding, with a rejection: nobody can say that the rows did not match.
func (j *joined) holds() (bool, *flow.Rejection) {
	j.ctx.Env.Watchdog.Check(0)
	if len(j.Conditions) == 0 {
		return true, nil
	}
	return j.meetsConditions()
}

func (j *joined) meetsConditions() (bool, *flow.Rejection) {
	env := &j.ctx.Env
	env.Row = j.out.Values
	defer env.Arena.Release(env.Arena.Mark())
	for _, condition := range j.Conditions {
		passes := condition(env)
		if rejection := j.ctx.Failed(); rejection != nil || !passes {
			return rejection != nil, rejection
		}
	}
	return true, nil
}
