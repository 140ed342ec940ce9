package catalog

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/weirsql/weir/engine/declaration"
)

// Declaration returns the statement that created a stream or a table.
func (c *Catalog) Declaration(name string) (*declaration.Statement, error) {
	text := cmp.Or(c.Streams[name], c.Tables[name])
	if text == "" {
		return nil, fmt.Errorf("fail to get stream %.100s, please check if stream is created", name)
	}
	statement, err := declaration.Parse(text)
	if err != nil {
		return nil, fmt.Errorf("stream %.100s: %w", name, err)
	}
	return statement, nil
}

// SourceType returns the TYPE of a stream or a table, or its default.
func SourceType(statement *declaration.Statement) string {
	if statement.Kind == declaration.Table {
		return cmp.Or(statement.Options["TYPE"], "file")
	}
	return cmp.Or(statement.Options["TYPE"], "mqtt")
}

var call = regexp.MustCompile("([\\pL_][\\pL\\pN_]*)`?\\s*\\(")

// ScriptsIn returns the scripts whose names stand before a parenthesis in a query, in any letter case.
func (c *Catalog) ScriptsIn(sql string) map[string]Script {
	called := map[string]bool{}
	for _, match := range call.FindAllStringSubmatch(sql, -1) {
		called[strings.ToLower(match[1])] = true
	}
	scripts := map[string]Script{}
	for name, script := range c.Scripts {
		if called[strings.ToLower(name)] {
			scripts[name] = script
		}
	}
	return scripts
}

// SetKey stores a configuration key in SourceKeys, SinkKeys or ConnectionKeys.
func SetKey(keys map[string]map[string]Props, connectorType, key string, properties Props) {
	if keys[connectorType] == nil {
		keys[connectorType] = map[string]Props{}
	}
	keys[connectorType][key] = properties
}
