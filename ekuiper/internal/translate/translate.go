// Package translate turns an eKuiper rule into ordinary chains of Weir's sources, nodes and sinks.
package translate

import (
	"encoding/json"
	"errors"

	"github.com/weirsql/weir/ekuiper/internal/catalog"
	"github.com/weirsql/weir/ekuiper/internal/props"
)

// Place is where the chains will run.
type Place struct {
	// Data holds the uploads and the schemas, which the caller writes with WriteFiles, and every file that a rule reads or writes.
	Data props.Folder
	// PushAddress is the host and port of the listener that httppush and websocket share.
	PushAddress string
	// AllowHosts are the other names that it answers to.
	AllowHosts []string
	// Environment has NAME=value entries, of which those such as MQTT_SOURCE__DEFAULT__SERVER override eKuiper's defaults.
	Environment []string
}

// Chain is a rule chain of RuleGo's.
type Chain struct {
	ID   string
	JSON json.RawMessage
}

// Translation is what a rule comes to.
type Translation struct {
	// Chain is the rule's own, with the id ChainID(rule.ID). It is disabled if the rule is not triggered.
	Chain Chain
	// Shared are the chains that read the rule's shared streams. Every rule that needs one gives the same.
	// Each must run while a rule that needs it does: start it after the first such rule, and stop it before the last.
	Shared []Chain
	// Sources are the streams and tables that the query reads, in its order.
	Sources []Source
	// Query is the id of the SQL node, and SQL its text in the eKuiper dialect.
	Query, SQL string
	Actions    []Action
	// Notes tell of keys that have no effect, and of what works otherwise than in eKuiper.
	Notes []string
}

// Source says which parts of the chains read a stream or a table.
type Source struct {
	// Name is the stream's, and Type its TYPE, such as mqtt.
	Name, Type string
	// Endpoint is the id of the endpoint in the rule's chain. It is empty for a table that the SQL node loads or looks up.
	Endpoint string
	// Reader is the id of the chain whose endpoint of that same id holds the connection: the rule's, or one of Shared.
	Reader string
	// Decoder is the id of the x/streamDecode in the Reader, if there is one.
	Decoder string
}

// Action says which nodes are one of the rule's actions.
type Action struct {
	// Type is eKuiper's, such as mqtt, and Index the place in the rule's list.
	Type  string
	Index int
	// Nodes are in the order in which a result passes them, so the last is the sink.
	Nodes []string
}

// Mock stands in for a stream in a rule test: it holds the properties of a simulator (data, interval, loop).
type Mock = catalog.Props

// ChainID returns the id of a rule's chain.
func ChainID(rule string) string { return rule }

// Rule translates a rule. An error names the option that cannot be carried over. The SQL is checked, and no server is reached.
func Rule(c *catalog.Catalog, rule catalog.Rule, place Place) (*Translation, error) {
	return Test(c, rule, place, nil)
}

// Test is Rule, with mocks in place of some streams, by name.
func Test(c *catalog.Catalog, rule catalog.Rule, place Place, mocks map[string]Mock) (*Translation, error) {
	return nil, errors.New("rules cannot be translated yet")
}
