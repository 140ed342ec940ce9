// Package trial tries a query on some rows with a virtual clock, within limits that protect the running chains.
package trial

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"time"
)

// Request is a query with its input, which is one of Rows, Text and Steps.
type Request struct {
	Source
	// Rows and Steps are arrays. They stay JSON until they are played, so that their number is checked before it costs memory.
	Rows  json.RawMessage `json:"rows"`
	Steps json.RawMessage `json:"steps"`
	Text  string          `json:"text"`

	Start    time.Time `json:"start"`
	Interval string    `json:"interval"`
	// Flush is true if it is nil.
	Flush    *bool `json:"flush"`
	Final    bool  `json:"final"`
	Timeline bool  `json:"timeline"`
}

// Step is a row, a wait or a flush. One that is several does them in the order of these fields.
type Step struct {
	At     time.Time         `json:"at,omitzero"`
	Wait   string            `json:"wait,omitempty"`
	Stream string            `json:"stream,omitempty"`
	Meta   map[string]string `json:"meta,omitempty"`
	Row    json.RawMessage   `json:"row,omitempty"`
	Flush  bool              `json:"flush,omitempty"`
}

// Decode reads a JSON object into a struct. Its errors name no Go type.
func Decode(text []byte, into any) error {
	err := json.Unmarshal(text, into)
	var wrongType *json.UnmarshalTypeError
	var wrongTime *time.ParseError
	switch {
	case err == nil:
		return nil
	case errors.As(err, new(*json.SyntaxError)):
		return fmt.Errorf("this is not valid JSON: %w", err)
	case errors.As(err, &wrongTime):
		return fmt.Errorf("%.40q is not a time such as 2026-01-01T08:00:00Z", wrongTime.Value)
	case !errors.As(err, &wrongType): // only a time has errors of its own
		return errors.New("a time must be text, such as 2026-01-01T08:00:00Z")
	case wrongType.Field == "":
		return errors.New("this must be a JSON object")
	}
	wanted := map[reflect.Kind]string{reflect.String: "text", reflect.Bool: "true or false", reflect.Map: "an object"}[wrongType.Type.Kind()]
	return fmt.Errorf("%s must be %s", strings.TrimPrefix(wrongType.Field, "Source."), wanted)
}

// isGiven reports whether a request has a value for a key that is kept as JSON.
func isGiven(value json.RawMessage) bool { return len(value) > 0 && string(value) != "null" }

// parseSpan reads the value of a key that holds a duration. An empty one is 0.
func parseSpan(key, text string) (time.Duration, error) {
	if text == "" {
		return 0, nil
	}
	span, err := time.ParseDuration(text)
	if err != nil || span < 0 {
		return 0, fmt.Errorf("%s is %.40q, which is not a duration such as 500ms, 10s or 1h30m", key, text)
	}
	return span, nil
}
