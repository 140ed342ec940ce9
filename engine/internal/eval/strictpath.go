package eval

import (
	"math"
	"strings"

	"github.com/weirsql/weir/engine/internal/jsonrow"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/value"
)

// strictSteps is Steps for those that are strict: an index must lie inside an array.
func (b Binder) strictSteps(base Func, steps []syntax.Step) Func {
	isSliced := false
	for _, step := range steps {
		name, isKey := step.Key()
		bounds, isSlice := step.Index.(*syntax.Slice)
		switch {
		case isKey && isSliced:
			base = memberOfEach(base, name)
		case isKey:
			base = strictMember(base, name)
		case isSlice && bounds.OfMembers:
			base, isSliced = memberValues(base), true
		case isSlice:
			base, isSliced = b.strictSlice(base, bounds), true
		default:
			base, isSliced = strictElement(base, b.Bind(step.Index)), false
		}
	}
	if !steps[len(steps)-1].GivesFloat {
		return base
	}
	return func(env *Env) value.Value { return env.Arena.AsFloat(base(env)) }
}

// ThroughObjects fails where the path of names that read follows meets an array.
func ThroughObjects(read Func, names []string) Func {
	path := strings.Join(names, "->")
	return func(env *Env) value.Value {
		v := read(env)
		if v.IsMemberOfArray() {
			return env.Failf("%s leads through an array, which has no fields", path)
		}
		return v
	}
}

func strictMember(base Func, name string) Func {
	return func(env *Env) value.Value {
		from := base(env)
		if from.Kind() == value.KindArray {
			return env.Failf("an array has no field %s", name)
		}
		member, _ := jsonrow.Member(from, name, &env.Arena)
		return member
	}
}

// memberOfEach gives the array of one member of each element of a slice that has it.
func memberOfEach(slice Func, name string) Func {
	return func(env *Env) value.Value {
		array := slice(env)
		if array.Kind() != value.KindArray {
			return value.Null
		}
		draft := append(env.Draft(), '[')
		for c := jsonrow.Open(array, &env.Arena); c.More(); {
			if member, found := jsonrow.Member(c.Value(), name, &env.Arena); found {
				draft = append(env.JSON.Append(draft, member), ',')
			}
		}
		return env.KeepArray(draft)
	}
}

func memberValues(base Func) Func {
	return func(env *Env) value.Value {
		object := base(env)
		if object.Kind() != value.KindObject {
			return value.Null
		}
		draft := append(env.Draft(), '[')
		for c := jsonrow.Open(object, &env.Arena); c.More(); {
			c.Name()
			draft = append(append(draft, c.Raw()...), ',')
		}
		return env.KeepArray(draft)
	}
}

// position returns where an index lies in an array. It counts from the end when negative, and drops a fraction.
// It fails unless that is before the end or, with mayBeEnd, at it.
func (e *Env) position(array, index value.Value, mayBeEnd bool) (at int64, ok bool) {
	switch {
	case array.Kind() != value.KindArray:
		e.Failf("%s is not an array", array.Describe())
		return 0, false
	case !index.IsNumber():
		e.Failf("%s is not an index", index.Describe())
		return 0, false
	}
	length, whole := float64(jsonrow.Length(array, &e.Arena)), math.Trunc(index.Float())
	if whole < 0 {
		whole += length
	}
	if whole < 0 || whole > length || whole == length && !mayBeEnd {
		e.Failf("the index %s is outside an array of %v elements", index.Describe(), length)
		return 0, false
	}
	return int64(whole), true
}

func strictElement(base, index Func) Func {
	return func(env *Env) value.Value {
		array, i := base(env), index(env)
		switch {
		case i.Kind() == value.KindText:
			return env.Failf("%s is not an index: a field follows ->", i.Describe())
		case array.IsNull():
			return value.Null
		}
		// Only NULL can mean that the array is too short, so any other element spares counting them all.
		if i.Kind() == value.KindInt {
			if element := jsonrow.Element(array, i.Int(), &env.Arena); !element.IsNull() {
				return element
			}
		}
		at, ok := env.position(array, i, false)
		if !ok {
			return value.Null
		}
		return jsonrow.Element(array, at, &env.Arena)
	}
}

func (b Binder) strictSlice(base Func, bounds *syntax.Slice) Func {
	from, to := constant(value.Int(0)), Func(nil)
	if bounds.From != nil {
		from = b.Bind(bounds.From)
	}
	if bounds.To != nil {
		to = b.Bind(bounds.To)
	}
	mayBeEmpty := bounds.From == nil
	return func(env *Env) value.Value {
		array := base(env)
		if array.IsNull() {
			return value.Null
		}
		start, ok := env.position(array, from(env), mayBeEmpty)
		end := int64(math.MaxInt64)
		if ok && to != nil {
			end, ok = env.position(array, to(env), true)
		}
		switch {
		case !ok:
			return value.Null
		case start > end:
			return env.Failf("this slice starts at %d, after its end at %d", start, end)
		}
		return env.elements(array, start, end)
	}
}
