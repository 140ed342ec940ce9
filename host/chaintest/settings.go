package chaintest

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir/host/variables"
)

// setting returns a value of a configuration. Like RuleGo, it ignores the letter case of the key.
func setting(configuration map[string]any, key string) any {
	for name, value := range configuration {
		if strings.EqualFold(name, key) {
			return value
		}
	}
	return nil
}

// deleteKeys ignores letter case too.
func deleteKeys(configuration map[string]any, keys ...string) {
	maps.DeleteFunc(configuration, func(name string, _ any) bool {
		return slices.ContainsFunc(keys, func(key string) bool { return strings.EqualFold(name, key) })
	})
}

var variableStart = regexp.MustCompile(`\$\{ *(global|vars)`)

// withoutVariables returns a configuration in which the host's and the chain's variables are plain text.
func withoutVariables(configuration types.Configuration) (plain types.Configuration) {
	_ = json.Unmarshal(variableStart.ReplaceAll(encode(configuration), []byte("{")), &plain) // it is still JSON
	return plain
}

// dropUnusedVariables takes out those of a chain's vars and secrets that hold a ${global.NAME} and that nothing names any more.
func dropUnusedVariables(definition *types.RuleChain) {
	users := encode(definition.Metadata)
	for _, group := range []string{types.Vars, types.Secrets} {
		values, _ := definition.RuleChain.Configuration[group].(map[string]any)
		maps.DeleteFunc(values, func(name string, value any) bool {
			use := regexp.MustCompile(group + `\W+` + regexp.QuoteMeta(name) + `\W`)
			return variables.Uses(string(encode(value))) && !use.Match(users)
		})
	}
}

func encode(decoded any) []byte {
	text, _ := json.Marshal(decoded) // what came from JSON goes back
	return text
}
