package eval

import (
	"strings"

	"github.com/weirsql/weir/engine/internal/census"
	"github.com/weirsql/weir/engine/internal/jsonrow"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/value"
)

// Steps returns the Func that walks from base along steps.
func (b Binder) Steps(base Func, steps []syntax.Step) Func {
	if len(steps) == 0 {
		return base
	}
	if steps[0].Strict {
		return b.strictSteps(base, steps)
	}
	if names := syntax.Keys(steps); len(names) > 0 {
		return b.Steps(Members(base, names), steps[len(names):])
	}
	if bounds, ok := steps[0].Index.(*syntax.Slice); ok {
		return b.Steps(b.slice(base, bounds), steps[1:])
	}
	index := b.Bind(steps[0].Index)
	return b.Steps(func(env *Env) value.Value { return step(env, base(env), index(env)) }, steps[1:])
}

// step returns a member or an element. It is missing only if from is.
func step(env *Env, from, at value.Value) value.Value {
	if from.IsMissing() {
		return value.Null
	}
	var v value.Value
	if from.Kind() == value.KindObject && at.Kind() == value.KindText {
		v, _ = jsonrow.Member(from, at.Text(), &env.Arena)
	} else if i, ok := at.Whole(); ok {
		v = jsonrow.Element(from, i, &env.Arena)
	}
	if v.IsMissing() {
		return value.NoMember
	}
	return v
}

// A path of more than longestMixed names is either nested or flat, since the ways to mix those double with each name.
const longestMixed = 4

// Head is one way for a path to start: with its first name, or with a flat key such as "a.b". Rest is what follows it.
type Head struct {
	Key  string
	Rest []string
}

// Heads returns the ways in which an object may start a path, in order of precedence.
func Heads(names []string) (heads []Head) {
	for n := 1; n <= len(names); n++ {
		if n == 1 || n == len(names) || len(names) <= longestMixed {
			heads = append(heads, Head{strings.Join(names[:n], "."), names[n:]})
		}
	}
	return heads
}

// Spellings returns the paths of keys that may stand for a path, grouped by their Heads. The first is the path itself.
func Spellings(names []string) (groups [][][]string) {
	for _, head := range Heads(names) {
		if len(head.Rest) == 0 || len(names) > longestMixed {
			groups = append(groups, [][]string{append([]string{head.Key}, head.Rest...)})
			continue
		}
		var group [][]string
		for _, inner := range Spellings(head.Rest) {
			for _, rest := range inner {
				group = append(group, append([]string{head.Key}, rest...))
			}
		}
		groups = append(groups, group)
	}
	return groups
}

// Members returns the Func that follows names from base. Where an object has no a, it reads a.b from the flat key "a.b".
func Members(base Func, names []string) Func {
	if len(names) == 0 {
		return base
	}
	groups := Spellings(names)
	return func(env *Env) value.Value {
		from := base(env)
		if from.IsMissing() {
			return value.Null
		}
		for _, group := range groups {
			if head := step(env, from, value.Text(group[0][0])); head.IsFound() {
				return follow(env, head, group)
			}
		}
		return value.NoMember
	}
}

// follow returns what the first of the paths finds. head is the value of the first key, which they share.
func follow(env *Env, head value.Value, paths [][]string) value.Value {
	for _, path := range paths {
		v := head
		for _, key := range path[1:] {
			v = step(env, v, value.Text(key))
		}
		if v.IsFound() {
			return v
		}
	}
	return value.NoMember
}

// FirstSlot is Members for a decoded row. groups holds the slot of each of the path's Spellings, and may be set until the first row.
func FirstSlot(nested int, groups *[][]int) Func {
	return func(env *Env) value.Value {
		v := env.Row[nested]
		if v.IsFound() {
			return v
		}
		for _, group := range *groups {
			for _, slot := range group {
				if slot >= len(env.Row) { // in a row that a snapshot of format 1 held
					return v
				}
				v = env.Row[slot]
				if v.IsFound() {
					return v
				}
			}
			if !v.IsMissing() {
				break
			}
		}
		return v
	}
}

// OrElse returns the Func that reads field if the row has it, even as NULL, and else otherwise. A nil field is one that no row has.
func OrElse(field, otherwise Func) Func {
	if field == nil {
		return otherwise
	}
	if slot := OperandOf(field).Slot; slot >= 0 {
		return slotOrElse(slot, otherwise)
	}
	return func(env *Env) value.Value {
		if v := field(env); !v.IsMissing() {
			return v
		}
		return otherwise(env)
	}
}

// Watch notes in the Env's census whether read finds its place. objects give what it looks in, whose names go after prefix.
// A row in which none of them is an object does not count.
func Watch(place *census.Place, read Func, prefix string, objects ...Func) Func {
	return func(env *Env) value.Value {
		v := read(env)
		if !env.Census.Awaits(place) {
			return v
		}
		if v.IsFound() {
			env.Census.Note(place, true)
			return v
		}
		counted, sample := false, false
		for _, object := range objects {
			o := object(env)
			if o.Kind() == value.KindObject && !counted {
				counted, sample = true, env.Census.Note(place, false)
			}
			if sample {
				env.Census.Names(place.Source).AddObject(prefix, o, &env.Arena)
			}
		}
		return v
	}
}
