package translate

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"unicode"

	"github.com/weirsql/weir/internal/verbatim"
)

// settings are a node's or an endpoint's configuration.
type settings = map[string]any

// set gives a key its value, unless that is the zero one.
func set[T comparable](s settings, key string, value T) {
	var zero T
	if value != zero {
		s[key] = value
	}
}

// definition is a chain as its file has it. RuleGo's own types would write every key that is not set.
type definition struct {
	RuleChain struct {
		ID        string `json:"id"`
		Name      string `json:"name,omitempty"`
		Root      bool   `json:"root"`
		Disabled  bool   `json:"disabled,omitempty"`
		DebugMode bool   `json:"debugMode,omitempty"`
	} `json:"ruleChain"`
	Metadata struct {
		Endpoints   []node       `json:"endpoints"`
		Nodes       []node       `json:"nodes"`
		Connections []connection `json:"connections"`
	} `json:"metadata"`
}

// node is one of a chain, or an endpoint.
type node struct {
	ID            string   `json:"id"`
	Type          string   `json:"type"`
	Configuration settings `json:"configuration,omitempty"`
	Routers       []router `json:"routers,omitempty"`
}

type router struct {
	From routerEnd `json:"from,omitzero"`
	To   routerEnd `json:"to"`
}

type routerEnd struct {
	Path string `json:"path"`
}

type connection struct {
	From     string `json:"fromId"`
	To       string `json:"toId"`
	Relation string `json:"type"`
}

func newDefinition(id, name string) *definition {
	d := new(definition)
	d.RuleChain.ID, d.RuleChain.Name, d.RuleChain.Root = id, name, true
	d.Metadata.Connections = []connection{}
	return d
}

// addNode adds a node whose text is as it is meant.
func (d *definition) addNode(id, nodeType string, plain settings) {
	d.addProtected(id, nodeType, verbatim.ProtectAll(plain))
}

// addProtected adds a node in which every ${…} is meant as a template.
func (d *definition) addProtected(id, nodeType string, protected settings) {
	d.Metadata.Nodes = append(d.Metadata.Nodes, node{ID: id, Type: nodeType, Configuration: protected})
}

// addEndpoint adds the endpoint of a reader, which sends to a node of this chain.
func (d *definition) addEndpoint(id string, r reader, nodeID string) {
	endpoint := node{ID: id, Type: r.endpoint, Configuration: verbatim.ProtectAll(r.settings)}
	paths := r.paths
	if len(paths) == 0 {
		paths = []string{""}
	}
	for _, path := range paths {
		endpoint.Routers = append(endpoint.Routers, router{routerEnd{verbatim.Protect(path)}, routerEnd{d.RuleChain.ID + ":" + nodeID}})
	}
	d.Metadata.Endpoints = append(d.Metadata.Endpoints, endpoint)
}

func (d *definition) connect(from, relation, to string) {
	d.Metadata.Connections = append(d.Metadata.Connections, connection{from, to, relation})
}

func (d *definition) chain() (Chain, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	err := encoder.Encode(d)
	return Chain{d.RuleChain.ID, text.Bytes()}, err
}

// Disabled returns a shared stream's chain, marked as one that is not to run.
func (c Chain) Disabled() (Chain, error) {
	d, err := c.definition()
	if err != nil {
		return c, err
	}
	d.RuleChain.Disabled = true
	return d.chain()
}

// escaped returns a name as it can stand in an id, a file's name or a topic. Any character
// but a letter, a digit, _ and - becomes its code, as a dot does _x2e_.
func escaped(name string) string {
	var id strings.Builder
	for i, r := range name {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || r == '_' || r == '-' && i > 0 {
			id.WriteRune(r)
		} else {
			fmt.Fprintf(&id, "_x%x_", r)
		}
	}
	return id.String()
}
