package catalog

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

// Rule is a query, and where its results go.
type Rule struct {
	ID   string `json:"id"`
	Name string `json:"name,omitempty"`
	SQL  string `json:"sql,omitempty"`
	// Actions have the properties of a sink under its type.
	Actions []map[string]Props `json:"actions,omitempty"`
	Options Props              `json:"options,omitempty"`
	// Triggered is false for a rule that is not to run. Absent, it means true.
	Triggered *bool           `json:"triggered,omitempty"`
	Tags      []string        `json:"tags,omitempty"`
	Version   string          `json:"version,omitempty"`
	Temp      bool            `json:"temp,omitempty"`
	Graph     json.RawMessage `json:"graph,omitempty"`
}

// ParseRule reads the JSON of the rule that is stored under an id. The JSON may leave the id out.
func ParseRule(id string, text json.RawMessage) (Rule, error) {
	var rule Rule
	err := json.Unmarshal(text, &rule)
	if mismatch := new(json.UnmarshalTypeError); errors.As(err, &mismatch) {
		return rule, fmt.Errorf("%s cannot be a JSON %s", cmp.Or(mismatch.Field, "a rule"), strings.Fields(mismatch.Value)[0])
	}
	if err != nil {
		return rule, fmt.Errorf("it is not valid JSON: %w", err)
	}
	if rule.ID != "" && rule.ID != id {
		return rule, fmt.Errorf("it is stored as %.100q, and has the id %.100q", id, rule.ID)
	}
	rule.ID = id
	return rule, nil
}
