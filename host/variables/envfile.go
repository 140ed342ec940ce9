package variables

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"
)

const (
	namePattern = `[A-Za-z_][A-Za-z0-9_.-]*`
	blanks      = " \t"
)

var (
	assignment      = regexp.MustCompile(`^(?:export[ \t]+)?(` + namePattern + `)[ \t]*=`)
	trailingComment = regexp.MustCompile(`[ \t]#.*`)
	// A byte-order mark starts a line where two files were joined.
	lineEnds = strings.NewReplacer("\r\n\ufeff", "\n", "\n\ufeff", "\n", "\r\n", "\n", "\r", "\n")
	escapes  = map[byte]byte{'n': '\n', 'r': '\r', 't': '\t', '"': '"', '\\': '\\', '$': '$', '`': '`'}
)

func isText(s string) bool { return utf8.ValidString(s) && !strings.Contains(s, "\x00") }

// parseEnvFile reads lines of NAME=value. Unlike godotenv, it takes a $ for text, where that would
// cut pa$SWORD down to pa, and its errors quote nothing of the file.
func parseEnvFile(text string) (map[string]string, error) {
	if !isText(text) {
		return nil, errors.New("the text is not UTF-8; save the file in UTF-8")
	}
	text = lineEnds.Replace(text)
	values := map[string]string{}
	for rest := text; ; {
		rest = strings.TrimLeft(rest, blanks+"\n")
		if rest == "" {
			return values, nil
		}
		if rest[0] == '#' || rest[0] == ';' { // systemd has both kinds of comment
			_, rest, _ = strings.Cut(rest, "\n")
			continue
		}
		name, value, after, err := cutAssignment(rest)
		if err != nil {
			line := 1 + strings.Count(text[:len(text)-len(rest)], "\n")
			return nil, fmt.Errorf("line %d: %w", line, err)
		}
		values[name] = value
		rest = after
	}
}

// cutAssignment reads the one that starts the text, and returns the lines after it.
func cutAssignment(text string) (name, value, rest string, err error) {
	match := assignment.FindStringSubmatch(text)
	if match == nil {
		return "", "", "", errors.New("expected NAME=value")
	}
	name, text = match[1], text[len(match[0]):]
	trimmed := strings.TrimLeft(text, blanks)
	if trimmed == "" || trimmed[0] != '"' && trimmed[0] != '\'' {
		value, rest, _ = strings.Cut(text, "\n")
		return name, strings.Trim(trailingComment.ReplaceAllString(value, ""), blanks), rest, nil
	}
	value, rest, isClosed := cutQuoted(trimmed)
	if !isClosed {
		return "", "", "", errors.New("the value has no closing quote")
	}
	tail, rest, _ := strings.Cut(rest, "\n")
	tail = strings.TrimLeft(tail, blanks)
	if tail != "" && tail[0] != '#' {
		return "", "", "", errors.New(`text follows the closing quote; for a quote in a value, use double quotes and write \"`)
	}
	return name, value, rest, nil
}

// cutQuoted reads a value from its opening quote on. Only double quotes have escapes.
func cutQuoted(text string) (value, rest string, isClosed bool) {
	if text[0] == '\'' {
		return strings.Cut(text[1:], "'")
	}
	var read strings.Builder
	for i := 1; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"':
			return read.String(), text[i+1:], true
		case c == '\\' && i+1 < len(text) && escapes[text[i+1]] != 0:
			i++
			read.WriteByte(escapes[text[i]])
		default:
			read.WriteByte(c)
		}
	}
	return "", "", false
}
