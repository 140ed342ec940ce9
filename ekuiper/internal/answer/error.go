package answer

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"

	"github.com/weirsql/weir/internal/secret"
)

// Code is eKuiper's number for a class of error.
type Code int

// The codes that Weir gives. An error that has none is Unclassified.
const (
	Unclassified Code = 1000
	General      Code = 1001
	NotFound     Code = 1002
	IO           Code = 1003
	Execution    Code = 2201
	Stream       Code = 3000
	ConfKey      Code = 5000
)

type coded struct {
	error
	code Code
}

func (c coded) Unwrap() error { return c.error }

// Errorf returns an error with a code, which it keeps when it is wrapped.
func Errorf(code Code, format string, args ...any) error {
	return coded{fmt.Errorf(format, args...), code}
}

// WithCode gives a code to an error that has none. The error may be nil.
func WithCode(code Code, err error) error {
	if err == nil || errors.As(err, new(coded)) {
		return err
	}
	return coded{err, code}
}

// Prefix puts a text before an error, which may be nil.
func Prefix(text string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", text, err)
}

// Refusal returns the answer for an error, with its secrets hidden.
func Refusal(err error) Answer {
	status, known := http.StatusBadRequest, coded{code: Unclassified}
	text := secret.Hide(err.Error())
	var tooLarge *http.MaxBytesError
	if errors.As(err, &tooLarge) {
		status, text = http.StatusRequestEntityTooLarge, fmt.Sprintf("%s: the limit is %d MiB", text, tooLarge.Limit>>20)
	}
	if errors.As(err, &known) && known.code == NotFound {
		status = http.StatusNotFound
	}
	return Text(status, "{\"error\":%d,\"message\":%s}\n", known.code, quoted(text))
}

// quoted leaves < and & as they are.
func quoted(text string) string {
	var literal strings.Builder
	encoder := json.NewEncoder(&literal)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // no string fails
	return strings.TrimSpace(literal.String())
}

var validID = regexp.MustCompile(`^[\w-]+$`)

const longestID = 128

// CheckID refuses what eKuiper does not take for the name of a stream, a rule or the like.
func CheckID(id string) error {
	switch {
	case id == "":
		return errors.New("id cannot be empty")
	case len(id) > longestID:
		return fmt.Errorf("id is longer than %d characters", longestID)
	case id != strings.TrimSpace(id):
		return fmt.Errorf("id '%s' contains leading or trailing whitespace", id)
	case !validID.MatchString(id):
		return fmt.Errorf("id '%s' contains invalid characters: only alphanumeric, hyphens and underscores are allowed", id)
	}
	return nil
}
