package aggregate

import (
	"slices"
	"strings"

	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/jsonrow"
	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/value"
)

var mergedObjects = define("x | *", "An object with the members of the objects, or of the rows; of those with one key, the last to arrive",
	anything, columnOf[members], 0).keeping()

// memberBytes is what a member is charged beyond its key and its value.
const memberBytes = 96

// members keeps the latest value of each key, so it grows with the keys and not with the rows.
type members struct {
	byKey map[string]*member
	bytes int
}

type member struct {
	key string
	x   value.Held
	seq int64
}

func (m *members) reset()    { *m = members{} }
func (m *members) size() int { return m.bytes }

// eachMember visits the members of an object, each key once. It passes over any other value.
func eachMember(env *eval.Env, object value.Value, visit func(key string, x value.Value)) {
	if object.Kind() != value.KindObject {
		return
	}
	mark := env.Arena.Mark()
	for all := jsonrow.Open(value.Object(env.Text(object)), &env.Arena); all.More(); {
		visit(all.Name(), all.Value())
	}
	env.Arena.Release(mark)
}

func (m *members) growthBy(key string, x value.Value, seq int64) int {
	switch known := m.byKey[key]; {
	case known == nil:
		return memberBytes + len(key) + heldBytes(x)
	case known.seq > seq:
		return 0
	default:
		return heldBytes(x) - heldBytes(known.x.Get())
	}
}

func (m *members) put(key string, x value.Value, seq int64) {
	m.bytes += m.growthBy(key, x, seq)
	known := m.byKey[key]
	if known == nil {
		if m.byKey == nil {
			m.byKey = map[string]*member{}
		}
		known = &member{key: strings.Clone(key)}
		m.byKey[known.key] = known
	}
	if known.seq <= seq {
		known.x.Set(x)
		known.seq = seq
	}
}

func (m *members) growth(c *call, in *input) (bytes int) {
	eachMember(c.env, in.x, func(key string, x value.Value) { bytes += m.growthBy(key, x, in.seq) })
	return bytes
}

func (m *members) add(c *call, in *input) {
	eachMember(c.env, in.x, func(key string, x value.Value) { m.put(key, x, in.seq) })
}

func (m *members) merge(_ *call, other accumulator) {
	for key, o := range other.(*members).byKey {
		m.put(key, o.x.Get(), o.seq)
	}
}

func (m *members) inOrder() []member {
	all := make([]member, 0, len(m.byKey))
	for _, one := range m.byKey {
		all = append(all, *one)
	}
	slices.SortFunc(all, func(a, b member) int { return strings.Compare(a.key, b.key) })
	return all
}

func (m *members) result(c *call) value.Value {
	if len(m.byKey) == 0 {
		return value.Null
	}
	out := append(c.env.Draft(), '{')
	for _, one := range m.inOrder() {
		if len(out) <= value.MaxBytes {
			out = append(c.env.JSON.Append(append(jsonrow.AppendText(out, one.key), ':'), one.x.Get()), ',')
		}
	}
	return c.env.KeepObject(out)
}

func (m *members) transfer(_ *call, a *state.Archive) {
	all := m.inOrder()
	state.List(a, &all, func(one *member) {
		a.Text(&one.key)
		a.Held(&one.x)
		a.Int(&one.seq)
	})
	if a.Restoring() {
		m.reset()
		for _, one := range all {
			m.put(one.key, one.x.Get(), one.seq)
		}
	}
}

func flag(s *Spec, e syntax.Expr) bool {
	v, _ := syntax.Constant(e)
	if v.Kind() != value.KindBool {
		syntax.Refuse(e.Pos(), "argument 2 of %s must be true or false", s.name)
	}
	return v.IsTrue()
}

func bindIgnoreNull(s *Spec, e syntax.Expr, _ eval.Binder) {
	if !flag(s, e) {
		s.accepts = evenNull
	}
}

// bindRowsByKey makes deduplicate(x, all) give rows. Its log holds an array of x and the row for each.
func bindRowsByKey(s *Spec, e syntax.Expr, _ eval.Binder) {
	all := flag(s, e)
	s.distinct, s.withRow = false, true
	s.reader = func() reader { return &firstRows{all: all} }
}

// firstRows reads a log into the first row with each key or, unless all is set, into the last row if it is such a one.
type firstRows struct {
	all  bool
	seen map[string]struct{}
	rows list
	last value.Value
}

func (f *firstRows) reset() {
	f.seen, f.last = map[string]struct{}{}, value.Null
	f.rows.reset()
}

func (f *firstRows) add(c *call, in *input) {
	f.last = value.Null
	key := c.key(jsonrow.Element(in.x, 0, &c.env.Arena))
	if _, isRepeat := f.seen[string(key)]; isRepeat {
		return
	}
	f.seen[string(key)], f.last = struct{}{}, jsonrow.Element(in.x, 1, &c.env.Arena)
	if f.all {
		f.rows.add(c, &input{x: f.last})
	}
}

func (f *firstRows) result(c *call) value.Value {
	f.seen = nil
	if f.all {
		return f.rows.result(c)
	}
	return c.env.Arena.Keep(f.last)
}

// besideRow gives an array of x and the row.
func besideRow(x, row eval.Func) eval.Func {
	return eval.Apply([]eval.Func{x, row}, false, func(env *eval.Env, args []value.Value) value.Value {
		out := append(env.JSON.Append(append(env.Draft(), '['), args[0]), ',')
		return env.KeepArray(env.JSON.Append(out, args[1]))
	})
}
