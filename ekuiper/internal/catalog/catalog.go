// Package catalog holds what has been defined in eKuiper's terms: streams, tables, rules and their settings.
package catalog

import "encoding/json"

// Props are the properties of a source, a sink or a connection, as JSON gives them.
type Props = map[string]any

// Catalog is all that an export holds.
type Catalog struct {
	// Streams and Tables hold the text of each CREATE statement, by name.
	Streams, Tables map[string]string
	// Rules holds each rule's JSON as it was sent, by id.
	Rules map[string]json.RawMessage
	// SourceKeys, SinkKeys and ConnectionKeys hold the configuration keys that users have set, by type and then by key.
	SourceKeys, SinkKeys, ConnectionKeys map[string]map[string]Props
	Connections                          map[string]Connection
	// Schemas holds the protobuf schemas, and Uploads the content of each uploaded file, by name.
	Schemas map[string]Schema
	Uploads map[string][]byte
	Scripts map[string]Script
	// TimeZone is that of the rules, or empty for the machine's.
	TimeZone string
}

// Connection is what a source or a sink names in connectionSelector.
type Connection struct {
	ID    string `json:"id"`
	Type  string `json:"typ"`
	Props Props  `json:"props"`
}

// Schema is the text of a .proto file.
type Schema struct {
	Content string `json:"content"`
	Version string `json:"version,omitempty"`
}

// Script is a function in JavaScript.
type Script struct {
	ID          string `json:"id"`
	Description string `json:"description"`
	Script      string `json:"script"`
	IsAggregate bool   `json:"isAgg"`
}

// New returns an empty catalog that has no nil map.
func New() *Catalog {
	return &Catalog{
		Streams:        map[string]string{},
		Tables:         map[string]string{},
		Rules:          map[string]json.RawMessage{},
		SourceKeys:     map[string]map[string]Props{},
		SinkKeys:       map[string]map[string]Props{},
		ConnectionKeys: map[string]map[string]Props{},
		Connections:    map[string]Connection{},
		Schemas:        map[string]Schema{},
		Uploads:        map[string][]byte{},
		Scripts:        map[string]Script{},
	}
}
