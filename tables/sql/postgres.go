package sql

import (
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/lib/pq"

	"github.com/weirsql/weir/internal/sqlclient"
)

type postgres struct{}

// postgresCasts are the types that a key is compared in. A column of any other is compared as its text, which no index serves.
var postgresCasts = map[string]string{
	"TEXT": "text", "VARCHAR": "text", "NAME": "text", "BPCHAR": "bpchar", "INT2": "int8", "INT4": "int8", "INT8": "int8",
	"NUMERIC": "numeric", "FLOAT4": "float4", "FLOAT8": "float8", "BOOL": "bool", "UUID": "uuid", "BYTEA": "bytea",
	"DATE": "date", "TIMESTAMP": "timestamp", "TIMESTAMPTZ": "timestamptz",
}

// The cast would fail for text that is no number, or is one beyond a float's range.
func (postgres) number(column string) string {
	const spelling = `^[[:space:]]*[-+]?([0-9]{1,100}([.][0-9]{0,100})?|[.][0-9]{1,100})([eE][-+]?0*[0-9]{1,2})?[[:space:]]*$`
	return "CASE WHEN concat(" + column + `) COLLATE "C" ~ '` + spelling + "' THEN concat(" + column + ")::float8 END"
}

// Each column's values are one parameter, an array.
func (postgres) mostTuples(int) int { return math.MaxInt }

func (postgres) condition(key []sqlclient.Column, tuples [][]any) (_ string, args []any) {
	tuples = slices.DeleteFunc(slices.Clone(tuples), func(tuple []any) bool { return slices.ContainsFunc(tuple, hasNUL) })
	var names, arrays []string
	for i, c := range key {
		name, cast := c.SQL, postgresCasts[c.TypeName]
		if cast == "" {
			name, cast = "concat("+name+")", "text" // which, unlike a cast, spells a value as a result does
		}
		values := make(pq.StringArray, len(tuples))
		for n, tuple := range tuples {
			values[n] = postgresText(tuple[i], cast)
		}
		names, arrays, args = append(names, name), append(arrays, fmt.Sprintf("$%d::%s[]", i+1, cast)), append(args, values)
	}
	if len(key) == 1 {
		return names[0] + " = ANY(" + arrays[0] + ")", args
	}
	return "(" + strings.Join(names, ", ") + ") IN (SELECT * FROM unnest(" + strings.Join(arrays, ", ") + "))", args
}

// hasNUL is true of text that PostgreSQL cannot hold.
func hasNUL(value any) bool {
	given, _ := value.(string)
	return strings.Contains(given, "\x00")
}

// untranslatable matches the bytes of a character in the server's message, whatever language that is in.
var untranslatable = regexp.MustCompile(`0x[0-9a-f]{2}( 0x[0-9a-f]{2})*`)

func (postgres) foreignCharacter(err error) (rune, bool) {
	var refusal *pq.Error
	if !errors.As(err, &refusal) || refusal.Code != "22P05" {
		return 0, false
	}
	encoded, _ := hex.DecodeString(strings.NewReplacer("0x", "", " ", "").Replace(untranslatable.FindString(refusal.Message)))
	character, size := utf8.DecodeRune(encoded)
	// The same error is given for a row that has no UTF-8. Only that for a parameter has a context.
	if size < 2 || refusal.Where == "" {
		return 0, true
	}
	return character, true
}

func (postgres) asUnicode(key []sqlclient.Column) []sqlclient.Column {
	key = slices.Clone(key)
	for i, c := range key {
		text := "concat(" + c.SQL + ")"
		if c.Class == sqlclient.PaddedText {
			text = c.SQL + "::text"
		}
		if c.Class == sqlclient.Text || c.Class == sqlclient.PaddedText {
			key[i].SQL, key[i].TypeName = "convert_to("+text+", 'UTF8')", "BYTEA"
		}
	}
	return key
}

func (postgres) isDataException(err error) bool {
	var refusal *pq.Error
	return errors.As(err, &refusal) && isDataState(string(refusal.Code))
}

func postgresText(value any, cast string) string {
	switch value := value.(type) {
	case string:
		if cast == "bytea" {
			return `\x` + hex.EncodeToString([]byte(value))
		}
		return value
	case []byte:
		return `\x` + hex.EncodeToString(value)
	case time.Time:
		return value.Format(time.RFC3339Nano)
	}
	return fmt.Sprint(value)
}
