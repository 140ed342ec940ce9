package scalar

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/rulego/streamsql/functions"

	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/value"
)

// These find, cut and join the parts of text as Flink's functions of the same names do.
var textPartFunctions = map[string]native{
	"char_length": {Doc{"s", "Number of characters"}, 1, 1, strict(charLength)},
	"left":        {Doc{"s, n", "The first n characters; none if n is negative"}, 2, 2, strict(left)},
	"right":       {Doc{"s, n", "The last n characters; none if n is negative"}, 2, 2, strict(right)},
	"position":    {Doc{"part, s [, start]", "Position of part, from 1, at start or after it, or 0; also POSITION(part IN s)"}, 2, 3, strict(position)},
	"instr":       {Doc{"s, part", "Position of part, from 1, or 0"}, 2, 2, strict(instr)},
	"split_index": {Doc{"s, separator, n", "Part n of text, from 0, or NULL"}, 3, 3, strict(splitIndex)},
	"split_value": taking("text, text, integer", Doc{"s, separator, n", "Part n of text, from 0, or from the end when negative, or NULL"}, strict(splitValue)),
	"repeat":      {Doc{"s, n", "Text that is s, n times; none if n is negative"}, 2, 2, strict(repeatText)},
	"reverse":     taking("text", Doc{"s", "The characters from last to first"}, strict(reverseText)),
	"concat_ws":   {Doc{"separator, x, …", "The arguments that are not NULL as text, with separator between them"}, 2, Variadic, concatWithSeparator},

	"trim":  {Doc{"s [, characters]", "Text without the white space, or those characters, around it; also TRIM(BOTH characters FROM s)"}, 1, 2, trimming(functions.NewTrimFunction(), strings.Trim)},
	"ltrim": {Doc{"s [, characters]", "As trim, at the start only; also TRIM(LEADING characters FROM s)"}, 1, 2, trimming(functions.NewLtrimFunction(), strings.TrimLeft)},
	"rtrim": {Doc{"s [, characters]", "As trim, at the end only; also TRIM(TRAILING characters FROM s)"}, 1, 2, trimming(functions.NewRtrimFunction(), strings.TrimRight)},
}

func charLength(env *eval.Env, args []value.Value) value.Value {
	return value.Int(characters(env.Text(args[0])))
}

func left(env *eval.Env, args []value.Value) value.Value {
	s := env.Text(args[0])
	return value.Text(s[:offset(s, integer(env, args, 1, 0))])
}

func right(env *eval.Env, args []value.Value) value.Value {
	s := env.Text(args[0])
	return value.Text(s[offset(s, characters(s)-integer(env, args, 1, 0)):])
}

func position(env *eval.Env, args []value.Value) value.Value {
	s, start := env.Text(args[1]), max(1, integer(env, args, 2, 1))
	before, _, found := strings.Cut(s[offset(s, start-1):], env.Text(args[0]))
	if !found || start > characters(s)+1 {
		return value.Int(0)
	}
	return value.Int(start + characters(before))
}

func instr(env *eval.Env, args []value.Value) value.Value {
	return value.Int(indexOf(env, args).Int() + 1)
}

func splitIndex(env *eval.Env, args []value.Value) value.Value {
	s, separator, n := env.Text(args[0]), env.Text(args[1]), integer(env, args, 2, 0)
	if s == "" || n < 0 || separator == "" && n > 0 {
		return value.Null
	}
	if separator == "" {
		return value.Text(s)
	}
	for ; n > 0; n-- {
		_, rest, found := strings.Cut(s, separator)
		if !found {
			return value.Null
		}
		s = rest
	}
	part, _, _ := strings.Cut(s, separator)
	return value.Text(part)
}

func concatWithSeparator(_ *syntax.Call, args []eval.Func) eval.Func {
	return eval.Apply(args, false, unlessFirstIsNull(func(env *eval.Env, args []value.Value) value.Value {
		out, separator, before := env.Draft(), env.Text(args[0]), ""
		for _, arg := range args[1:] {
			if !arg.IsNull() && !env.IsTooLong(int64(len(out))) {
				out = append(append(out, before...), env.Text(arg)...)
				before = separator
			}
		}
		return env.KeepText(out)
	}))
}

// trimming leaves white space to StreamSQL's function, which takes no characters.
func trimming(ofSpace functions.Function, trim func(s, characters string) string) binding {
	return func(call *syntax.Call, args []eval.Func) eval.Func {
		if len(args) == 1 {
			return eval.Apply(args, true, adapter{name: call.Name, function: ofSpace}.run)
		}
		return eval.Apply(args, true, func(env *eval.Env, args []value.Value) value.Value {
			const mostBytes = 1 << 10 // each character of the text may be compared with them all
			s, characters := env.Text(args[0]), env.Text(args[1])
			if len(characters) > mostBytes {
				return env.Failf("%s: the characters to remove pass the limit of %d bytes", call.Name, mostBytes)
			}
			return value.Text(trim(s, characters))
		})
	}
}

// splitValue splits at an empty separator into characters.
func splitValue(_ *eval.Env, args []value.Value) value.Value {
	s, separator, n := args[0].Text(), args[1].Text(), args[2].Int()
	if n < 0 && separator == "" {
		n += characters(s)
	} else if n < 0 {
		n += int64(strings.Count(s, separator)) + 1
	}
	for part := range strings.SplitSeq(s, separator) {
		if n == 0 {
			return value.Text(part)
		}
		n--
	}
	return value.Null
}

// reverseText writes each character backwards, and then turns the whole text round.
func repeatText(env *eval.Env, args []value.Value) value.Value {
	s, n := env.Text(args[0]), integer(env, args, 1, 0)
	if s == "" || n <= 0 {
		return value.Text("")
	}
	if env.IsTooLong(n * int64(len(s))) {
		return env.Fail(eval.ErrTooLong)
	}
	out := env.Draft()
	for range n {
		out = append(out, s...)
	}
	return env.KeepText(out)
}

func reverseText(env *eval.Env, args []value.Value) value.Value {
	out := env.Draft()
	for _, r := range args[0].Text() {
		start := len(out)
		out = utf8.AppendRune(out, r)
		slices.Reverse(out[start:])
	}
	slices.Reverse(out)
	return env.KeepText(out)
}
