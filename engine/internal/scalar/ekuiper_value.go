package scalar

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/jsonrow"
	"github.com/weirsql/weir/engine/internal/value"
)

// The functions that a translation adds to a query.
const (
	// BytesOf gives, as text, the bytes of a BYTEA value. Such a value is held in base64, which is how eKuiper writes it.
	BytesOf = "bytes_of"
	// HitsSoFar and LatestHit read eval.Env.Hits.
	HitsSoFar = "hits_so_far"
	LatestHit = "latest_hit"
	// OnlyObject gives an array of its argument, which must be an object.
	OnlyObject = "only_object"
	Snowflake  = "snowflake"
)

// These convert values, or choose among them.
var ekuiperValueFunctions = map[string]ekuiperFunction{
	"cast":       {"value+, text", "A value as bigint, float, string, boolean, datetime or bytea", prepared(1, ekuiperTypeNamed, ekuiperCast)},
	"encode":     {"value+, text", "Text in base64", prepared(1, checkBase64, encodeText)},
	"decode":     {"value+, text", "The bytes that base64 text spells", prepared(1, checkBase64, decodeText)},
	"compress":   {"value, text", "The bytes of text, compressed by zlib, gzip, flate or zstd", prepared(1, compressionNamed, compressText)},
	"decompress": {"text, text", "The bytes that compress was given", prepared(1, compressionNamed, decompressToBytes)},
	BytesOf:      {"value", "", strict(bytesOf)},

	"to_json":               {"value+", "A value as JSON text", strict(marshalJSON)},
	"parse_json":            {"value", "The value that JSON text spells", strict(decoding(parseJSONText))},
	"json_path_query":       {"value, text", "The value at a JSON path, or an array of its matches", orFail(prepared(1, parseJSONPath, findAtPath))},
	"json_path_query_first": {"value, text", "The first element of what json_path_query gives", orFail(prepared(1, parseJSONPath, findFirstAtPath))},
	"json_path_exists":      {"value, text", "Whether a JSON path finds anything", orElse(value.Bool(false), prepared(1, parseJSONPath, existsAtPath))},

	"isnull":   {"value", "Whether it is NULL", test(value.Value.IsNull)},
	"coalesce": {"value, …", "The first argument that is not NULL", coalesce},
	"bypass":   {"value, …", "Its first argument", lenient(func(_ *eval.Env, args []value.Value) value.Value { return args[0] })},
	"newuuid":  {"", "A new UUID", strict(newUUID)},

	HitsSoFar:  {"", "", strict(func(env *eval.Env, _ []value.Value) value.Value { return value.Int(env.Hits.Count) })},
	LatestHit:  {"", "", strict(func(env *eval.Env, _ []value.Value) value.Value { return env.Hits.Latest })},
	Snowflake:  {"", "", strict(snowflake)},
	OnlyObject: {"object+", "", strict(arrayOfPresent)},
}

var ekuiperTypes = map[string]converter{
	"bigint": toBigint, "float": toDouble, "string": toString, "boolean": toBoolean, "datetime": ekuiperTime, "bytea": toBytes,
}

func ekuiperTypeNamed(name string) (converter, error) {
	if convert := ekuiperTypes[name]; convert != nil {
		return convert, nil
	}
	return nil, fmt.Errorf("the type is %.20q, and must be bigint, float, string, boolean, datetime or bytea", name)
}

func ekuiperCast(env *eval.Env, convert converter, args []value.Value) value.Value {
	if converted := convert(env, args[0]); !converted.IsNull() {
		return converted
	}
	return env.Failf("cannot cast %s to %s", args[0].Describe(), args[1].Text())
}

// toBigint reads text as Go does, so 0x1F is hexadecimal and 017 octal.
func toBigint(_ *eval.Env, v value.Value) value.Value {
	switch v.Kind() {
	case value.KindInt, value.KindBool:
		return value.Int(v.Int())
	case value.KindFloat:
		return wholeOrNull(value.Float(math.Trunc(v.Float())))
	case value.KindText:
		if n, err := strconv.ParseInt(v.Text(), 0, 64); err == nil {
			return value.Int(n)
		}
	default:
	}
	return value.Null
}

func toDouble(_ *eval.Env, v value.Value) value.Value {
	switch v.Kind() {
	case value.KindInt, value.KindBool:
		return value.Float(float64(v.Int()))
	case value.KindFloat:
		return v
	case value.KindText:
		if f, err := strconv.ParseFloat(v.Text(), 64); err == nil {
			return value.Float(f)
		}
	default:
	}
	return value.Null
}

func toString(env *eval.Env, v value.Value) value.Value {
	if v.Kind() == value.KindFloat {
		return value.Text(floatText(env, v.Float(), 'f', -1))
	}
	return value.Text(printed(env, v))
}

func toBoolean(_ *eval.Env, v value.Value) value.Value {
	switch v.Kind() {
	case value.KindBool:
		return v
	case value.KindInt, value.KindFloat:
		return value.Bool(v.Float() != 0)
	case value.KindText:
		if b, err := strconv.ParseBool(v.Text()); err == nil {
			return value.Bool(b)
		}
	default:
	}
	return value.Null
}

// toBytes takes text as base64 if it can be that, and otherwise as its own bytes.
func toBytes(env *eval.Env, v value.Value) value.Value {
	if v.Kind() != value.KindText {
		return value.Null
	}
	data, _ := fromBase64(env, v.Text())
	return inBase64(env, data)
}

// fromBase64 returns the text itself if it is not base64.
func fromBase64(env *eval.Env, text string) (data string, isBase64 bool) {
	mark := env.Arena.Mark()
	grown, err := base64.StdEncoding.AppendDecode(env.Arena.Buf, value.Bytes(text))
	if err != nil {
		return text, false
	}
	env.Arena.Buf = grown
	return env.Arena.Since(mark), true
}

func bytesOf(env *eval.Env, args []value.Value) value.Value {
	if args[0].Kind() != value.KindText {
		return args[0]
	}
	data, _ := fromBase64(env, args[0].Text())
	return value.Text(data)
}

func checkBase64(name string) (struct{}, error) {
	if name != "base64" {
		return struct{}{}, fmt.Errorf("the encoding is %.20q, and must be base64", name)
	}
	return struct{}{}, nil
}

func encodeText(env *eval.Env, _ struct{}, args []value.Value) value.Value {
	if args[0].Kind() != value.KindText {
		return env.Failf("encode: %s is not text", args[0].Describe())
	}
	return inBase64(env, args[0].Text())
}

func decodeText(env *eval.Env, _ struct{}, args []value.Value) value.Value {
	data, isBase64 := fromBase64(env, args[0].Text())
	if args[0].Kind() != value.KindText || !isBase64 {
		return env.Failf("decode: %s is not base64 text", args[0].Describe())
	}
	return inBase64(env, data)
}

func compressText(env *eval.Env, method *compression, args []value.Value) value.Value {
	if args[0].Kind() != value.KindText {
		return env.Failf("compress: %s is neither text nor bytes", args[0].Describe())
	}
	return compress(env, method, args)
}

func decompressToBytes(env *eval.Env, method *compression, args []value.Value) value.Value {
	return inBase64(env, decompress(env, method, args).Text())
}

// marshalJSON writes as encoding/json does: with sorted keys, and with <, > and & escaped.
func marshalJSON(env *eval.Env, args []value.Value) value.Value {
	mark := env.Arena.Mark()
	env.Arena.Buf = env.JSON.AppendCanonical(env.Arena.Buf, args[0])
	escaped := bytes.NewBuffer(env.Draft())
	json.HTMLEscape(escaped, env.Arena.Buf[mark:])
	env.Arena.Release(mark)
	return env.KeepText(escaped.Bytes())
}

func parseJSONText(env *eval.Env, args []value.Value) value.Value {
	if args[0].Kind() != value.KindText {
		return env.Failf("parse_json: %s is not text", args[0].Describe())
	}
	v, err := jsonrow.Parse(args[0].Text(), &env.Arena)
	if err != nil {
		return env.Failf("parse_json: %w", err)
	}
	return v
}

// snowflake gives an id in the layout of Twitter's: milliseconds since 2010, and then 22 bits, which are drawn here.
func snowflake(env *eval.Env, _ []value.Value) value.Value {
	const epoch, drawnBits = 1288834974657, 22
	id := (env.Now/int64(time.Millisecond)-epoch)<<drawnBits | int64(env.Random.Uint64()>>(64-drawnBits))
	return value.Text(env.Text(value.Int(id)))
}
