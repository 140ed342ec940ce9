package catalog

import "encoding/json"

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
