package scalar

import (
	"strings"
	"unicode"

	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/value"
)

var ekuiperTextFunctions = map[string]ekuiperFunction{
	"concat":      {"text, …", "The arguments joined as text, without those that are NULL", lenient(concatPresent)},
	"length":      {"value", "Number of characters, or of entries in an array or object; 0 for NULL", lenient(printedLength)},
	"numbytes":    {"text", "Number of bytes in UTF-8; 0 for NULL", orElse(value.Int(0), strict(octetLength))},
	"lower":       {"text", "Text in lower case", strict(mapText(unicode.ToLower))},
	"upper":       {"text", "Text in upper case", strict(mapText(unicode.ToUpper))},
	"reverse":     {"text", "The characters from last to first", strict(reverseText)},
	"trim":        {"text", "Text without the white space around it", trimmingBy(strings.TrimFunc)},
	"ltrim":       {"text", "Text without the white space at its start", trimmingBy(strings.TrimLeftFunc)},
	"rtrim":       {"text", "Text without the white space at its end", trimmingBy(strings.TrimRightFunc)},
	"lpad":        {"text, integer", "Text after so many spaces", strict(addSpaces(pad(true)))},
	"rpad":        {"text, integer", "Text before so many spaces", strict(addSpaces(pad(false)))},
	"startswith":  {"text, text", "Whether the first starts with the second", textTest(strings.HasPrefix)},
	"endswith":    {"text, text", "Whether the first ends with the second", textTest(strings.HasSuffix)},
	"indexof":     {"text, text", "Position of the second in the first, in bytes from 0, or -1", orElse(value.Int(-1), strict(byteIndex))},
	"substring":   {"text, integer [, integer]", "The bytes from one position, counting from 0, up to another", bindSubstring},
	"split_value": {"text, text, integer", "The part at a position, from 0, of text that is split at a separator", strict(splitValueOrFail)},
	"format":      {"number, integer [, text]", "A number as text with so many decimals, and the separators of a locale such as de_DE", formatNumber},
	"chr":         {"value+", "The code of a character, or a number cut to a whole one", strict(characterCode)},

	"regexp_matches": {"text, text", "Whether a regular expression matches anywhere in text", orElse(value.Bool(false), prepared(1, eval.CompileRegexp, regexpMatches))},
	"regexp_substr":  {"text, text", "The first match of a regular expression, or empty text", prepared(1, eval.CompileRegexp, regexpSubstring)},
	"regexp_replace": {"text, text, text", "Text with every match of a regular expression replaced", prepared(1, eval.CompileRegexp, regexpReplace)},

	"md5":    {"text", "MD5 of text, in hexadecimal", strict(md5Digest)},
	"sha1":   {"text", "SHA-1 of text, in hexadecimal", strict(sha1Digest)},
	"sha256": {"text", "SHA-256 of text, in hexadecimal", strict(sha256Digest)},
	"sha384": {"text", "SHA-384 of text, in hexadecimal", strict(sha384Digest)},
	"sha512": {"text", "SHA-512 of text, in hexadecimal", strict(sha512Digest)},
	"crc32":  {"text", "CRC-32 of text, in hexadecimal without leading zeros", strict(shortChecksum)},
}

func concatPresent(env *eval.Env, args []value.Value) value.Value {
	for i, arg := range args {
		if arg.IsNull() {
			args[i] = value.Text("")
		}
	}
	return concat(env, args)
}

func printedLength(env *eval.Env, args []value.Value) value.Value {
	if args[0].IsCompound() {
		return length(env, args)
	}
	return value.Int(characters(printed(env, args[0])))
}

func trimmingBy(trim func(string, func(rune) bool) string) binding {
	return strict(func(_ *eval.Env, args []value.Value) value.Value {
		return value.Text(trim(args[0].Text(), unicode.IsSpace))
	})
}

// addSpaces turns a function that pads to a length into one that adds so many spaces.
func addSpaces(padTo body) body {
	return func(env *eval.Env, args []value.Value) value.Value {
		if args[1].Int() < 0 {
			return env.Failf("text cannot be padded with %d spaces", args[1].Int())
		}
		args[1] = value.Add(args[1], value.Int(characters(args[0].Text())))
		return padTo(env, args)
	}
}

func textTest(holds func(s, part string) bool) binding {
	return orElse(value.Bool(false), strict(func(_ *eval.Env, args []value.Value) value.Value {
		return value.Bool(holds(args[0].Text(), args[1].Text()))
	}))
}

func byteIndex(_ *eval.Env, args []value.Value) value.Value {
	return value.Int(int64(strings.Index(args[0].Text(), args[1].Text())))
}

func bindSubstring(call *syntax.Call, args []eval.Func) eval.Func {
	start, isConstant := syntax.Constant(call.Args[1])
	end, endIsConstant := syntax.Constant(call.Args[len(args)-1])
	if isConstant && (start.Int() < 0 || endIsConstant && end.Int() < start.Int()) {
		syntax.Refuse(call.Span, "substring takes a start of 0 or more, and an end that is not before it")
	}
	return eval.Apply(args, true, cutBytes)
}

func cutBytes(env *eval.Env, args []value.Value) value.Value {
	s, start := args[0].Text(), args[1].Int()
	size := int64(len(s))
	end := max(start, size)
	if len(args) == 3 {
		end = args[2].Int()
	}
	if start < 0 || end < start {
		return env.Failf("substring: there is no text from %d up to %d", start, end)
	}
	return value.Text(s[min(start, size):min(end, size)])
}

func splitValueOrFail(env *eval.Env, args []value.Value) value.Value {
	if part := splitValue(env, args); !part.IsNull() {
		return part
	}
	return env.Failf("split_value: %s has no part %d", args[0].Describe(), args[2].Int())
}

func characterCode(env *eval.Env, args []value.Value) value.Value {
	switch v := args[0]; {
	case v.IsNumber():
		return value.Int(int64(int32(int64(v.Float()))))
	case v.Kind() == value.KindText && v.Size() == 1:
		return value.Int(int64(v.Text()[0]))
	default:
		return env.Failf("chr: %s is neither a number nor one ASCII character", v.Describe())
	}
}

func shortChecksum(env *eval.Env, args []value.Value) value.Value {
	digits := crc32Digest(env, args).Text()
	return value.Text(digits[min(len(digits)-1, len(digits)-len(strings.TrimLeft(digits, "0"))):])
}
