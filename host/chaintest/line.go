package chaintest

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/weirsql/weir/internal/keys"
)

const (
	verbIn     = "in"
	verbOut    = "out"
	verbReject = "reject"
	verbWait   = "wait"
	verbFlush  = "flush"
	verbTable  = "table"
	verbReply  = "reply"
)

// The keys of a line's settings.
const (
	keyTopic  = "topic"
	keyType   = "type"
	keyTo     = "to"
	keyVia    = "via"
	keyMethod = "method"
	keyNode   = "node"
	keyName   = "name"
	keyReason = "reason"
	keyHex    = "hex"
	keyBase64 = "base64"
	// keyMeta stands for every key that starts with metaPrefix.
	keyMeta    = metaPrefix + "KEY"
	metaPrefix = "meta."
)

// form is what may follow a verb.
type form struct {
	// words are the settings that may be written without their keys. Of fewer words, the first are left out.
	words    []string
	others   []string
	required string
	hasData  bool
	example  string
}

var forms = map[string]form{
	verbIn: {
		words: []string{keyTopic}, others: []string{keyType, keyMeta, keyTo, keyVia, keyMethod, keyHex, keyBase64},
		hasData: true, example: `in sensors/boiler {"celsius": 21}`,
	},
	verbOut: {
		words: []string{keyNode}, others: []string{keyType, keyMeta, keyHex, keyBase64},
		hasData: true, example: `out {"mean": 21}`,
	},
	verbReject: {words: []string{keyNode, keyReason}, required: keyReason, example: "reject late"},
	verbWait:   {example: "wait 1m30s"},
	verbFlush:  {example: "flush"},
	verbTable:  {words: []string{keyName}, required: keyName, hasData: true, example: `table devices {"id": 1, "site": "north"}`},
	verbReply: {
		words: []string{keyNode}, others: []string{keyHex, keyBase64},
		required: keyNode, hasData: true, example: `reply fetch {"level": 0.5}`,
	},
}

// line is one of a transcript that is neither blank nor a comment.
type line struct {
	number     int
	text, verb string
	settings   map[string]string
	metadata   map[string]string
	data       *payload
	span       time.Duration
}

func (l *line) isExpectation() bool { return l.verb == verbOut || l.verb == verbReject }

// isBlank reports whether text, which starts with no space, is empty or a comment.
func isBlank(text string) bool {
	return text == "" || strings.HasPrefix(text, "#") || strings.HasPrefix(text, "//")
}

var (
	verbPattern = regexp.MustCompile(`^[^\s\pZ{\["#]*`)
	keyPattern  = regexp.MustCompile(`^((?i:meta)\.[^\s=]+|[A-Za-z]\w*)=`)
)

func parseLine(number int, text string) (*line, error) {
	verb := verbPattern.FindString(text)
	l := &line{number: number, text: text, verb: strings.ToLower(verb), settings: map[string]string{}, metadata: map[string]string{}}
	f, isKnown := forms[l.verb]
	switch {
	case verb == "":
		return nil, errors.New("the line has no verb; write in or out before a row, and keep each row on one line")
	case !isKnown:
		return nil, fmt.Errorf("unknown verb %.40q; %s", verb, keys.Advice(l.verb, "verbs", slices.Sorted(maps.Keys(forms))))
	}
	if err := l.parse(f, strings.TrimSpace(text[len(verb):])); err != nil {
		return nil, fmt.Errorf("%w; the line is written as in: %s", err, f.example)
	}
	return l, nil
}

func (l *line) parse(f form, rest string) (err error) {
	var words []string
	for !isBlank(rest) && err == nil {
		switch key := keyPattern.FindString(rest); {
		case l.data != nil:
			err = fmt.Errorf("%.40q follows the data", rest)
		case strings.ContainsAny(rest[:1], `{["`):
			l.data, rest, err = cutPayload(rest)
		case key != "":
			rest, err = l.cutSetting(f, strings.TrimSuffix(key, "="), rest[len(key):])
		default:
			var word string
			word, rest = cutWord(rest)
			words = append(words, word)
		}
		rest = strings.TrimSpace(rest)
	}
	if err != nil {
		return err
	}
	if l.verb == verbWait {
		l.span, err = parseSpan(strings.Join(words, ""))
	} else {
		err = l.takeWords(f, words)
	}
	if err != nil {
		return err
	}
	return l.check(f)
}

func cutWord(text string) (word, rest string) {
	if end := strings.IndexFunc(text, unicode.IsSpace); end >= 0 {
		return text[:end], text[end:]
	}
	return text, ""
}

// cutSetting reads the value at the start of text, which is a word or a JSON string.
func (l *line) cutSetting(f form, key, text string) (rest string, err error) {
	value, rest := cutWord(text)
	if strings.HasPrefix(text, `"`) {
		var quoted *payload
		quoted, rest, err = cutPayload(text)
		if err != nil {
			return "", err
		}
		value = string(quoted.bytes)
	}
	name, known := strings.ToLower(key), slices.Concat(f.words, f.others)
	switch {
	case strings.HasPrefix(name, metaPrefix) && slices.Contains(known, keyMeta):
		l.metadata[key[len(metaPrefix):]] = value
	case len(known) == 0:
		err = fmt.Errorf("%s has no settings", l.verb)
	case !slices.Contains(known, name):
		err = fmt.Errorf("%s has no setting %.40q; %s", l.verb, key, keys.Advice(name, "settings", known))
	case name == keyHex || name == keyBase64:
		l.data, err = decodeBytes(name, value)
	default:
		err = l.set(name, value)
	}
	return rest, err
}

func (l *line) set(key, value string) error {
	switch {
	case l.settings[key] != "":
		return fmt.Errorf("the %s is given twice", key)
	case value == "":
		return fmt.Errorf("%s= has no value", key)
	}
	l.settings[key] = value
	return nil
}

func (l *line) takeWords(f form, words []string) error {
	if len(words) > len(f.words) {
		return fmt.Errorf("%.40q is a word too many%s", words[len(f.words)], dataAdvice(f))
	}
	for i, key := range f.words[len(f.words)-len(words):] {
		if err := l.set(key, words[i]); err != nil {
			return err
		}
	}
	return nil
}

func (l *line) check(f form) error {
	switch {
	case f.hasData && l.data == nil:
		return fmt.Errorf("the data is missing%s", dataAdvice(f))
	case !f.hasData && l.data != nil:
		return fmt.Errorf("%s takes no data", l.verb)
	case f.required != "" && l.settings[f.required] == "":
		return fmt.Errorf("the %s is missing", f.required)
	case l.settings[keyTo] != "" && l.settings[keyVia] != "":
		return errors.New("to= goes past the endpoints, so it cannot go with via=")
	case l.verb == verbOut && len(l.data.rows()) != 1:
		return errors.New("write an out line for each row of an array")
	}
	return nil
}

func dataAdvice(f form) string {
	if !f.hasData {
		return ""
	}
	return " (data is a JSON object, an array, or text in double quotes)"
}
