package scalar

import (
	"math"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/jsonrow"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/value"
)

// Positions and lengths count characters, where StreamSQL often counts bytes.
var textFunctions = map[string]native{
	"concat":       {Doc{"x, …", "The arguments joined as text"}, 1, Variadic, strict(concat)},
	"upper":        {Doc{"s", "Text in upper case"}, 1, 1, strict(mapText(unicode.ToUpper))},
	"lower":        {Doc{"s", "Text in lower case"}, 1, 1, strict(mapText(unicode.ToLower))},
	"length":       {Doc{"x", "Number of characters, or of entries in an array or object"}, 1, 1, strict(length)},
	"octet_length": {Doc{"s", "Number of bytes in UTF-8"}, 1, 1, strict(octetLength)},
	"indexof":      {Doc{"s, part", "Position of part, from 0, or -1"}, 2, 2, strict(indexOf)},
	"substring":    {Doc{"s, start [, n]", "Part of text, counting from 0, or from the end when negative; SUBSTRING(s FROM a FOR n) counts from 1"}, 2, 3, strict(cut(fromZero))},
	"substr":       {Doc{"s, start [, n]", "Part of text, counting from 1, or from the end when negative"}, 2, 3, strict(cut(fromOneOrEnd))},
	"split":        {Doc{"s, separator", "Array of the parts of text"}, 2, 2, strict(split)},
	"split_part":   {Doc{"s, separator, n", "Part n of text, from 1, or from the end when negative"}, 3, 3, strict(splitPart)},
	"lpad":         {Doc{"s, length [, pad]", "Text padded on the left to at least length"}, 2, 3, strict(pad(true))},
	"rpad":         {Doc{"s, length [, pad]", "Text padded on the right to at least length"}, 2, 3, strict(pad(false))},
	"replace":      {Doc{"s, old, new", "Text with every old replaced"}, 3, 3, strict(replace)},
	"from_json":    {Doc{"s", "The value that JSON text spells"}, 1, 1, strict(fromJSON)},

	"regexp_matches":   {Doc{"s, pattern", "Whether a regular expression matches anywhere in text"}, 2, 2, prepared(1, eval.CompileRegexp, regexpMatches)},
	"regexp_substring": {Doc{"s, pattern", "The first match, or empty text"}, 2, 2, prepared(1, eval.CompileRegexp, regexpSubstring)},
	"regexp_extract":   {Doc{"s, pattern [, group]", "The first match, or that group of it, or NULL"}, 2, 3, prepared(1, eval.CompileRegexp, regexpExtract)},
	"regexp_replace":   {Doc{"s, pattern, new", "Text with every match replaced; $1 stands for a group, and must be ${1} before a letter, a digit or _"}, 3, 3, prepared(1, eval.CompileRegexp, regexpReplace)},

	syntax.StandardSubstring: {Doc{}, 2, 3, strict(cut(fromOne))},
}

// integer reads an optional count or position, kept small enough to add without overflow.
func integer(env *eval.Env, args []value.Value, index int, absent int64) int64 {
	if index >= len(args) {
		return absent
	}
	n, ok := args[index].Number()
	if !ok {
		env.Failf("expected a number as argument %d, found %s", index+1, args[index].Describe())
	}
	return int64(max(-math.MaxInt32, min(math.MaxInt32, n.Float())))
}

func concat(env *eval.Env, args []value.Value) value.Value {
	size := 0
	for i, arg := range args {
		args[i] = value.Text(env.Text(arg)) // all before the first join, which then copies each once
		size += args[i].Size()
		if size > value.MaxBytes {
			return env.Fail(eval.ErrTooLong)
		}
	}
	result := value.Text("")
	for _, arg := range args {
		result = env.Join(result.Text(), arg.Text())
	}
	return result
}

func mapText(convert func(rune) rune) body {
	return func(env *eval.Env, args []value.Value) value.Value {
		s := env.Text(args[0])
		mark := env.Arena.Mark()
		for _, r := range s {
			env.Arena.Buf = utf8.AppendRune(env.Arena.Buf, convert(r))
		}
		return value.Text(env.Arena.Since(mark))
	}
}

func characters(s string) int64 { return int64(utf8.RuneCountInString(s)) }

// offset returns where the character at position n starts, within s.
func offset(s string, n int64) int {
	for i := range s {
		if n <= 0 {
			return i
		}
		n--
	}
	return len(s)
}

func length(env *eval.Env, args []value.Value) value.Value {
	if args[0].IsCompound() {
		return value.Int(int64(jsonrow.Length(args[0], &env.Arena)))
	}
	return value.Int(characters(env.Text(args[0])))
}

func octetLength(env *eval.Env, args []value.Value) value.Value {
	return value.Int(int64(len(env.Text(args[0]))))
}

func indexOf(env *eval.Env, args []value.Value) value.Value {
	before, _, found := strings.Cut(env.Text(args[0]), env.Text(args[1]))
	if !found {
		return value.Int(-1)
	}
	return value.Int(characters(before))
}

func fromZero(s string, start int64) int64 {
	if start < 0 {
		return max(0, start+characters(s))
	}
	return start
}

func fromOne(_ string, start int64) int64 { return start - 1 }

func fromOneOrEnd(s string, start int64) int64 {
	if start < 0 {
		return start + characters(s)
	}
	return start - 1
}

func cut(position func(s string, start int64) int64) body {
	return func(env *eval.Env, args []value.Value) value.Value {
		s := env.Text(args[0])
		start := position(s, integer(env, args, 1, 0))
		end := start + max(0, integer(env, args, 2, 2*math.MaxInt32))
		return value.Text(s[offset(s, start):offset(s, end)])
	}
}

func split(env *eval.Env, args []value.Value) value.Value {
	for _, arg := range args {
		if arg.IsCompound() {
			return env.Failf("split: %s is not text", arg.Describe())
		}
	}
	s, separator := env.Text(args[0]), env.Text(args[1])
	if len(s)+strings.Count(s, separator)*(len(`","`)-len(separator)) > value.MaxBytes {
		return env.Fail(eval.ErrTooLong)
	}
	mark, out := env.Arena.Mark(), append(env.Arena.Buf, '[')
	for part := range strings.SplitSeq(s, separator) {
		out = append(jsonrow.AppendText(out, part), ',')
		if len(out)-mark > value.MaxBytes {
			return env.Fail(eval.ErrTooLong)
		}
	}
	env.Arena.Buf = jsonrow.CloseList(out, ']')
	return value.Array(env.Arena.Since(mark))
}

func splitPart(env *eval.Env, args []value.Value) value.Value {
	s, separator, n := env.Text(args[0]), env.Text(args[1]), integer(env, args, 2, 0)
	parts := int64(1)
	if separator != "" {
		parts += int64(strings.Count(s, separator))
	}
	switch {
	case n == 0:
		return env.Failf("split_part: parts count from 1")
	case n > parts || -n > parts:
		return value.Text("")
	case parts == 1:
		return value.Text(s)
	case n < 0:
		n += parts + 1
	}
	var part string
	for range n {
		part, s, _ = strings.Cut(s, separator)
	}
	return value.Text(part)
}

func pad(left bool) body {
	return func(env *eval.Env, args []value.Value) value.Value {
		s, filler := env.Text(args[0]), " "
		if len(args) == 3 && env.Text(args[2]) != "" {
			filler = env.Text(args[2])
		}
		missing, each := max(0, integer(env, args, 1, 0)-characters(s)), characters(filler)
		if env.IsTooLong(missing / each * int64(len(filler))) {
			return env.Fail(eval.ErrTooLong)
		}
		mark := env.Arena.Mark()
		whole := int(missing/each) * len(filler)
		out := append(slices.Grow(env.Arena.Buf, whole+len(filler)), filler[:min(whole, len(filler))]...)
		for written := len(out) - mark; written < whole; written = len(out) - mark { // which doubles each time
			out = append(out, out[mark:][:min(written, whole-written)]...)
		}
		env.Arena.Buf = append(out, filler[:offset(filler, missing%each)]...)
		if left {
			return env.Join(env.Arena.Since(mark), s)
		}
		return env.Join(s, env.Arena.Since(mark))
	}
}

func replace(env *eval.Env, args []value.Value) value.Value {
	s, old, replacement := env.Text(args[0]), env.Text(args[1]), env.Text(args[2])
	if old == "" {
		return value.Text(s)
	}
	if env.IsTooLong(int64(len(s)) + int64(strings.Count(s, old))*int64(len(replacement)-len(old))) {
		return env.Fail(eval.ErrTooLong)
	}
	return value.Text(strings.ReplaceAll(s, old, replacement))
}

func fromJSON(env *eval.Env, args []value.Value) value.Value {
	v, err := jsonrow.Parse(env.Text(args[0]), &env.Arena)
	if err != nil {
		return env.Failf("from_json: %w", err)
	}
	return v
}

func regexpMatches(env *eval.Env, re *regexp.Regexp, args []value.Value) value.Value {
	return value.Bool(re.MatchString(env.Text(args[0])))
}

func regexpSubstring(env *eval.Env, re *regexp.Regexp, args []value.Value) value.Value {
	return value.Text(re.FindString(env.Text(args[0])))
}

func regexpExtract(env *eval.Env, re *regexp.Regexp, args []value.Value) value.Value {
	s, group := env.Text(args[0]), integer(env, args, 2, 0)
	if group < 0 || group > int64(re.NumSubexp()) {
		return env.Failf("regexp_extract: the pattern has no group %d", group)
	}
	match := re.FindStringSubmatchIndex(s)
	if match == nil || match[2*group] < 0 {
		return value.Null
	}
	return value.Text(s[match[2*group]:match[2*group+1]])
}

func regexpReplace(env *eval.Env, re *regexp.Regexp, args []value.Value) value.Value {
	s, template := env.Text(args[0]), env.Text(args[2])
	// The result is built in one call, so bound it first: each $ stands for the whole match at most.
	most, references := int64(len(s)), int64(strings.Count(template, "$"))
	if (most+1)*(int64(len(template))+1) > value.MaxBytes || env.Watchdog != nil {
		re.ReplaceAllStringFunc(s, func(match string) string {
			most += int64(len(template)) + (references-1)*int64(len(match))
			return ""
		})
	}
	if env.IsTooLong(most) {
		return env.Fail(eval.ErrTooLong)
	}
	return value.Text(re.ReplaceAllString(s, template))
}
