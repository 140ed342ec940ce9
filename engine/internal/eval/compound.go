package eval

import (
	"math"

	"github.com/weirsql/weir/engine/internal/jsonrow"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/value"
)

// slice gives the elements from one index up to another. Either counts from the end when negative.
func (b Binder) slice(base Func, bounds *syntax.Slice) Func {
	args := []Func{base, constant(value.Int(0)), constant(value.Int(math.MaxInt64))}
	for i, bound := range bounds.Operands() {
		if bound != nil {
			args[i+1] = b.Bind(bound)
		}
	}
	return Apply(args, true, func(env *Env, args []value.Value) value.Value {
		from, okFrom := args[1].Whole()
		to, okTo := args[2].Whole()
		if args[0].Kind() != value.KindArray || !okFrom || !okTo {
			return value.Null
		}
		for _, index := range []*int64{&from, &to} {
			if *index < 0 {
				*index += int64(jsonrow.Length(args[0], &env.Arena))
			}
		}
		return env.elements(args[0], from, to)
	})
}

// elements returns those of an array from one position up to another.
func (e *Env) elements(array value.Value, from, to int64) value.Value {
	mark, out, elements := e.Arena.Mark(), append(e.Arena.Buf, '['), jsonrow.Open(array, &e.Arena)
	for i := int64(0); i < to && elements.More(); i++ {
		element := elements.Raw()
		if i >= from {
			out = append(append(out, element...), ',')
		}
	}
	e.Arena.Buf = jsonrow.CloseList(out, ']')
	return value.Array(e.Arena.Since(mark))
}

// edit leaves each rekept member where it stood, and puts one that the object lacks at the end.
func (b Binder) edit(e *syntax.Edit) Func {
	const excepted, kept = -1, 0
	arguments := map[string]int{}
	for _, name := range e.Except {
		arguments[name] = excepted
	}
	for i, name := range e.Names {
		arguments[name] = i + 1
	}
	return Apply(b.BindAll(e.Operands()), false, func(env *Env, args []value.Value) value.Value {
		if args[0].Kind() != value.KindObject {
			return value.Null
		}
		out := append(value.Recycle(env.scratch), '{')
		put := func(name string, i int) {
			if !args[i].IsAbsent() {
				out = append(env.JSON.Append(append(jsonrow.AppendText(out, name), ':'), args[i]), ',')
			}
			args[i] = value.Absent
		}
		for members := jsonrow.Open(args[0], &env.Arena); members.More(); {
			name := members.Name()
			i, raw := arguments[name], members.Raw()
			if i == kept {
				out = append(append(append(jsonrow.AppendText(out, name), ':'), raw...), ',')
			} else if i != excepted {
				put(name, i)
			}
		}
		for i, name := range e.Names {
			put(name, i+1)
		}
		env.scratch = jsonrow.CloseList(out, '}')
		return env.Arena.Keep(value.Object(value.View(env.scratch)))
	})
}
