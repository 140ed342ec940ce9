package export

import (
	"encoding/json"
	"maps"
	"strings"

	"github.com/weirsql/weir/ekuiper/internal/catalog"
	"github.com/weirsql/weir/ekuiper/internal/props"
	"github.com/weirsql/weir/engine/declaration"
)

// Needed returns the part of a catalog that holds some rules and all that they use. It passes over what the catalog lacks.
// Like eKuiper's, it has every upload, since a rule may read a folder of them.
func Needed(c *catalog.Catalog, rules []string) *catalog.Catalog {
	n := needs{whole: c, part: catalog.New()}
	n.part.TimeZone = c.TimeZone
	maps.Copy(n.part.Uploads, c.Uploads)
	for _, id := range rules {
		n.addRule(id)
	}
	return n.part
}

// needs copies items from a whole catalog to a part of it.
type needs struct{ whole, part *catalog.Catalog }

func copyItem[T any](to, from map[string]T, name string) {
	if item, exists := from[name]; exists {
		to[name] = item
	}
}

func (n needs) addRule(id string) {
	copyItem(n.part.Rules, n.whole.Rules, id)
	rule, err := catalog.ParseRule(id, n.whole.Rules[id])
	if err != nil {
		return
	}
	maps.Copy(n.part.Scripts, n.whole.ScriptsIn(rule.SQL))
	names, _ := declaration.Sources(rule.SQL) // a query that cannot be read has none
	for _, name := range names {
		n.addSource(name)
	}
	for _, action := range rule.Actions {
		for sinkType, properties := range action {
			n.addNamedIn(properties)
			n.addKey(n.part.SinkKeys, n.whole.SinkKeys, sinkType, props.New(properties).String("resourceId", ""))
		}
	}
}

func (n needs) addSource(name string) {
	statement, err := n.whole.Declaration(name)
	if err != nil {
		return
	}
	copyItem(n.part.Streams, n.whole.Streams, name)
	copyItem(n.part.Tables, n.whole.Tables, name)
	key := statement.Options["CONF_KEY"]
	for _, key := range []string{"default", key, strings.ToLower(key)} {
		n.addKey(n.part.SourceKeys, n.whole.SourceKeys, catalog.SourceType(statement), key)
	}
	n.addSchema(statement.Options["SCHEMAID"])
	var extra catalog.Props
	if json.Unmarshal([]byte(statement.Options["EXTRA"]), &extra) == nil {
		n.addNamedIn(extra)
	}
}

func (n needs) addKey(to, from map[string]map[string]catalog.Props, connectorType, key string) {
	if properties, exists := from[connectorType][key]; exists {
		catalog.SetKey(to, connectorType, key, properties)
		n.addNamedIn(properties)
	}
}

// addNamedIn adds the schemas and the connection that properties name.
func (n needs) addNamedIn(properties catalog.Props) {
	p := props.New(properties)
	n.addSchema(p.String("schemaId", ""))
	n.addSchema(p.String("payloadSchemaId", ""))
	id := p.String("connectionSelector", "")
	copyItem(n.part.Connections, n.whole.Connections, id)
	for connectorType, keys := range n.whole.ConnectionKeys {
		if connection, exists := keys[id]; exists {
			catalog.SetKey(n.part.ConnectionKeys, connectorType, id, connection)
		}
	}
}

// addSchema adds the schema of an id such as plant.Reading, and those that it imports.
func (n needs) addSchema(id string) {
	name, _, _ := strings.Cut(id, ".")
	schema, exists := n.whole.Schemas[name]
	if _, isAdded := n.part.Schemas[name]; isAdded || !exists {
		return
	}
	n.part.Schemas[name] = schema
	for other := range n.whole.Schemas {
		if strings.Contains(schema.Content, `"`+other+`.proto"`) {
			n.addSchema(other)
		}
	}
}
