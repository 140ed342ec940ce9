// Package action turns an action of an eKuiper rule into the node that follows the rule's query.
package action

import (
	"fmt"
	"strings"

	"github.com/weirsql/weir/ekuiper/internal/catalog"
	"github.com/weirsql/weir/ekuiper/internal/props"
	"github.com/weirsql/weir/internal/verbatim"
)

// Place is what an action depends on besides its properties.
type Place struct {
	Catalog *catalog.Catalog
	// Data holds every file that the action reads or writes.
	Data props.Folder
	// Rule is the rule's id, and Index the action's place in its list.
	Rule  string
	Index int
	// PushAddress is the host and port of the shared listener, and AllowHosts the other names that it answers to.
	PushAddress string
	AllowHosts  []string
	// Environment has NAME=value entries. Templates can read those that start with KUIPER_PROPS_.
	Environment []string
	// SendsErrors is the rule's option sendError.
	SendsErrors bool
	// RowsApart is set if each row is a result of its own in eKuiper, even where the query sends several in one message.
	RowsApart bool
	// MarksFloats is set if the query writes a whole float as 21.0.
	MarksFloats bool
	// Integers names the query's columns that eKuiper holds as integers. JSON does not tell those from whole floats.
	Integers []string
}

// Node is one of a chain, without its id.
type Node struct {
	Type          string
	Configuration map[string]any
}

// Translation is what an action comes to.
type Translation struct {
	// Node is the sink. Its text is protected from expansion.
	Node Node
	// Properties are the action's, with those of its resource and its connection.
	Properties catalog.Props
	// Notes tell of keys that have no effect, and of what works otherwise than in eKuiper.
	Notes []string
}

// settings are a node's configuration, as plain text.
type settings = map[string]any

// action is one that is being translated. A fault is recorded with Failf, and the translation goes on.
type action struct {
	*props.Reader
	Place
	// connection is the name of the one that it uses, or empty.
	connection string
}

// Translate translates an action. An error names each property that cannot be carried over. No server is reached.
func Translate(sinkType string, properties catalog.Props, place Place) (*Translation, error) {
	translate, isKnown := sinkTypes[sinkType]
	if !isKnown {
		return nil, refuseType(sinkType)
	}
	if place.Catalog == nil {
		place.Catalog = new(catalog.Catalog)
	}
	a := &action{Place: place}
	properties = a.read(sinkType, properties)
	node := translate(a)
	if err := a.Err(); err != nil {
		return nil, err
	}
	node.Configuration = verbatim.ProtectAll(node.Configuration)
	return &Translation{node, properties, a.Notes()}, nil
}

// read lays the properties over those of their resource, and those of their connection over both, and returns the result.
func (a *action) read(sinkType string, properties catalog.Props) catalog.Props {
	resourceID := props.New(properties).String("resourceId", "")
	resource, hasResource := a.Catalog.SinkKeys[sinkType][resourceID]
	merged := props.Overlay(resource, properties)

	a.connection = props.New(merged).String("connectionSelector", "")
	connection, hasConnection := a.Catalog.ConnectionKeys[sinkType][a.connection]
	if named, exists := a.Catalog.Connections[a.connection]; exists && !hasConnection {
		connection, hasConnection = named.Props, true
	}
	merged = props.Overlay(merged, connection)
	a.Reader = props.New(merged)
	if a.String("resourceId", "") != "" && !hasResource {
		a.Notef("resourceId", "names %.60q, which is no configuration key of the sink %s, and has no effect", resourceID, sinkType)
	}
	if a.String("connectionSelector", "") != "" && !hasConnection {
		a.Failf("connectionSelector", "names %.60q: connection not found", a.connection)
	}
	return merged
}

// set gives a key its value, unless that is the zero one.
func set[T comparable](s settings, key string, value T) {
	var zero T
	if value != zero {
		s[key] = value
	}
}

func refuseType(sinkType string) error {
	if advice, isKnown := refusedTypes[sinkType]; isKnown {
		return fmt.Errorf("sink %s is not defined in Weir: %s", sinkType, advice)
	}
	return fmt.Errorf("sink %.60s is not defined: Weir loads no plugins, and its sinks are %s", sinkType, strings.Join(Types(), ", "))
}
