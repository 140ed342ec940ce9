package host

import (
	"encoding/json"
	"regexp"

	"github.com/weirsql/weir/components/streamaggregator"
)

// rowSinks has, for each of RuleGo's sinks that reads a message as one object, the sink that reads each row of an array.
var rowSinks = map[string]string{
	"dbClient": "x/streamToSql", "mqttClient": "x/streamToMqtt", "restApiCall": "x/streamToHttp",
}

var rowField = regexp.MustCompile(`\$\{ *msg\.[\pL_][^}]*\}`)

// inspectArrays finds the sinks that read a field of results which come as an array, and so would never find it.
func (c *Chain) inspectArrays(found *findings) {
	for _, connection := range c.definition.Metadata.Connections {
		from, hasFrom := c.definition.GetNode(connection.FromId)
		to, hasTo := c.definition.GetNode(connection.ToId)
		if !hasFrom || !hasTo || !passesInputOn(from.Type) || connection.Type != streamaggregator.StreamEvent || rowSinks[to.Type] == "" {
			continue
		}
		configuration, _ := json.Marshal(to.Configuration) // it came from JSON
		if field := rowField.Find(configuration); field != nil {
			found.add(Error, "%s reads %s, but the results of %q are an array of rows; use %s, which reads each row", describeNode(to), field, from.Id, rowSinks[to.Type])
		}
	}
}
