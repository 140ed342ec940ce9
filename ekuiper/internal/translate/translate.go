// Package translate turns an eKuiper rule into ordinary chains of Weir's sources, nodes and sinks.
package translate

import (
	"encoding/json"
	"errors"

	"github.com/weirsql/weir/ekuiper/internal/catalog"
	"github.com/weirsql/weir/ekuiper/internal/props"
	"github.com/weirsql/weir/engine"
)

// Place is where the chains will run.
type Place struct {
	// Data holds the uploads and the schemas, which the caller writes, and every file that a rule reads or writes.
	Data props.Folder
	// PushAddress is the host and port of the listener that httppush and websocket share.
	PushAddress string
	// AllowHosts are the other names that it answers to.
	AllowHosts []string
	// Environment has NAME=value entries, of which those such as MQTT_SOURCE__DEFAULT__SERVER override eKuiper's defaults.
	Environment []string
	// IsManaged is set if the caller starts and stops the rule, by triggered and by its schedule.
	// No chain is then disabled, and a file that a stream reads must exist, as in eKuiper.
	IsManaged bool
}

// Chain is a rule chain of RuleGo's.
type Chain struct {
	ID string
	// JSON is the same, byte for byte, for the same rule, catalog and place.
	JSON json.RawMessage
}

// Translation is what a rule comes to.
type Translation struct {
	// Chain is the rule's own, with the id ChainID(rule.ID). Unless the place is managed,
	// it is disabled if the rule is not triggered or has a schedule.
	Chain Chain
	// Shared are the chains that read the rule's shared streams. Every rule that needs one gives the same.
	// Each must run while a rule that needs it does: start it after the first such rule, and stop it before the last.
	Shared []Chain
	// Sources are the streams and tables that the query reads, in its order.
	Sources []Source
	// Query is the id of the SQL node, and SQL its text in the eKuiper dialect.
	Query, SQL string
	// Compiled is that query, with empty tables.
	Compiled *engine.Query
	Actions  []Action
	// IsDisabled is set if Chain is, and HasSchedule if the rule has a cron, a duration or a cronDatetimeRange.
	IsDisabled, HasSchedule bool
	// Paths are those of the files that streams are to read. A table's is not among them, since its node checks that.
	Paths []string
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
	// Decoder is the id of the first x/streamDecode after the Endpoint in the rule's chain, if there is one.
	Decoder string
	// IsTable is set for a table. Its source may finish while the rule goes on.
	IsTable bool
	// KeepsSession is set if the stream asks its broker to queue for it even while the rule is stopped.
	KeepsSession bool
}

// Action says which node is one of the rule's actions.
type Action struct {
	// Type is eKuiper's, such as mqtt, and Index the place in the rule's list.
	Type  string
	Index int
	// Node is the id of its sink.
	Node string
	// Properties have those of its resource and its connection too, and so may hold secrets.
	Properties catalog.Props
}

// Mock stands in for a stream in a rule test: it holds the properties of a simulator (data, interval, loop).
type Mock = catalog.Props

// ChainID returns the id of a rule's chain. That is the rule's own, if it has only letters, digits, _ and -.
func ChainID(rule string) string { return escaped(rule) }

// EndpointID returns the id of the endpoint that reads a stream or a table.
func EndpointID(name string) string { return "source_" + escaped(name) }

// Rule translates a rule. An error names the option that cannot be carried over. The SQL is checked, and no server is reached.
func Rule(c *catalog.Catalog, rule catalog.Rule, place Place) (*Translation, error) {
	if len(rule.Actions) == 0 && rule.SQL != "" {
		return nil, errors.New("Missing rule actions.") //nolint:staticcheck,revive // eKuiper's words, which clients match
	}
	return (&builder{catalog: c, rule: rule, place: place}).build()
}

// Test is Rule for a rule test, with mocks in place of some streams, by name. The rule needs no action.
// It keeps nothing on disk or on a server, takes no message or file away from a rule, and so has no Shared chain.
func Test(c *catalog.Catalog, rule catalog.Rule, place Place, mocks map[string]Mock) (*Translation, error) {
	return (&builder{catalog: c, rule: rule, place: place, isTest: true, mocks: mocks}).build()
}
