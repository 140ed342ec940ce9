package output

import (
	"encoding/json"
	"iter"
	"strings"
)

// members yields the names and JSON values of a valid object, in order.
// json.Decoder can too, but takes several times as long as the query.
func members(object string) iter.Seq2[string, string] {
	return func(yield func(name, value string) bool) {
		name, start, depth, inString := "", 0, 0, false
		for i := 0; i < len(object); i++ {
			switch c := object[i]; {
			case c == '\\':
				i++
			case c == '"':
				inString = !inString
			case inString:
			case c == '{' || c == '[':
				depth++
				if depth == 1 {
					start = i + 1
				}
			case depth > 1 && (c == '}' || c == ']'):
				depth--
			case depth == 1 && c == ':':
				name, start = unquote(strings.TrimSpace(object[start:i])), i+1
			case depth == 1 && (c == ',' || c == '}'):
				if value := strings.TrimSpace(object[start:i]); value == "" || !yield(name, value) {
					return
				}
				start = i + 1
			}
		}
	}
}

func unquote(quoted string) string {
	var s string
	if strings.Contains(quoted, `\`) && json.Unmarshal([]byte(quoted), &s) == nil {
		return s
	}
	return quoted[1 : len(quoted)-1]
}
