package scalar

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"strings"

	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/jsonrow"
	"github.com/weirsql/weir/engine/internal/value"
)

// encoding is a way to hold bytes in a row. A query must name it, since text such as "0102" is both hex and base64.
type encoding struct {
	// An offset counts units of so many bytes.
	unitBytes int
	units     string
	// decode returns a copy of the bytes, which lies in env's arena.
	decode func(env *eval.Env, data value.Value) ([]byte, error)
}

var encodings = map[string]*encoding{
	"base64":    {1, "bytes", decodeBase64},
	"hex":       {1, "bytes", decodeHex},
	"bytes":     {1, "bytes", decodeIntegers(1, "byte")},
	"registers": {wordBytes, "registers", decodeIntegers(wordBytes, "register")},
}

func encodingNamed(name string) (*encoding, error) {
	named, isKnown := encodings[strings.ToLower(name)]
	if !isKnown {
		return nil, fmt.Errorf("the encoding is %.20q, and must be 'base64', 'hex', 'bytes' or 'registers'", name)
	}
	return named, nil
}

// spelling returns the text of data. An integer counts, since that is what a CSV cell such as 1234 becomes.
func spelling(env *eval.Env, data value.Value) (text string, ok bool) {
	if data.Kind() != value.KindText && (data.Kind() != value.KindInt || data.Int() < 0) {
		return "", false
	}
	return strings.TrimSpace(env.Text(data)), true
}

// decodeBase64 takes the standard alphabet or that for URLs, with or without padding.
func decodeBase64(env *eval.Env, data value.Value) ([]byte, error) {
	text, isText := spelling(env, data)
	alphabet := base64.RawStdEncoding
	if strings.ContainsAny(text, "-_") {
		alphabet = base64.RawURLEncoding
	}
	start := env.Arena.Mark()
	grown, err := alphabet.AppendDecode(env.Arena.Buf, value.Bytes(strings.TrimRight(text, "=")))
	if !isText || err != nil {
		return nil, fmt.Errorf("%s is not base64", data.Describe())
	}
	env.Arena.Buf = grown
	return grown[start:], nil
}

// decodeHex takes groups of whole bytes, each with or without 0x, between spaces, colons or hyphens.
func decodeHex(env *eval.Env, data value.Value) ([]byte, error) {
	text, isText := spelling(env, data)
	if !isText {
		return nil, fmt.Errorf("%s is not hexadecimal text", data.Describe())
	}
	start := env.Arena.Mark()
	for group := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ' ' || r == ':' || r == '-' }) {
		if strings.HasPrefix(group, "0x") || strings.HasPrefix(group, "0X") {
			group = group[len("0x"):]
		}
		grown, err := hex.AppendDecode(env.Arena.Buf, value.Bytes(group))
		if err != nil {
			return nil, fmt.Errorf("%s is not hexadecimal text with two digits for each byte", data.Describe())
		}
		env.Arena.Buf = grown
	}
	return env.Arena.Buf[start:], nil
}

// decodeIntegers takes an array of integers of one size, or just one. Drivers give them signed or unsigned.
func decodeIntegers(size int, noun string) func(*eval.Env, value.Value) ([]byte, error) {
	most := int64(1)<<(size*byteBits) - 1
	least := -(most + 1) / 2
	add := func(env *eval.Env, element value.Value) error {
		n, isWhole := element.Whole()
		if !isWhole || n < least || n > most {
			return fmt.Errorf("%s is not a %s, which is a whole number from %d to %d", element.Describe(), noun, least, most)
		}
		for i := size - 1; i >= 0; i-- {
			env.Arena.Buf = append(env.Arena.Buf, byte(n>>(i*byteBits)))
		}
		return nil
	}
	return func(env *eval.Env, data value.Value) ([]byte, error) {
		start := env.Arena.Mark()
		if data.Kind() != value.KindArray {
			err := add(env, data)
			return env.Arena.Buf[start:], err
		}
		for elements := jsonrow.Open(data, &env.Arena); elements.More(); {
			end := env.Arena.Mark()
			element := elements.Value()
			env.Arena.Release(end) // text with escapes is unquoted there, and must not stay among the bytes
			if err := add(env, element); err != nil {
				return nil, err
			}
		}
		return env.Arena.Buf[start:], nil
	}
}
