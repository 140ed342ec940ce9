package host

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir/host/variables"
)

var (
	chainVariable = regexp.MustCompile(`\$\{ *vars\.[^}]+\}`)
	// storedSetting matches the paths of those settings of a SQL node that are written with its state, or label its metrics.
	storedSetting = regexp.MustCompile(`(?i)^(sql$|tables\[\d+\]\.(name|rows)\b)`)
)

// Fill gives each ${global.NAME} its value, in the places where RuleGo expands variables. Call it once, after Load.
// Inspect reports those that it could not fill.
func (c *Chain) Fill(environment variables.Environment) {
	c.environment = environment
	c.unfilled = map[string][]Finding{}
	for _, node := range c.definition.Metadata.Nodes {
		filler{c, describeNode(node), isWeirNode(node.Type)}.members(node.Configuration, "", "")
	}
	for _, e := range c.definition.Metadata.Endpoints {
		f := filler{chain: c, owner: describeEndpoint(e)}
		f.members(e.Configuration, "", "")
		f.value(e.Processors, "processors", "")
		for i, router := range e.Routers {
			path := fmt.Sprintf("routers[%d].", i)
			f.value(router.Params, path+"params", "")
			router.From.Path = f.text(router.From.Path, path+"from.path", "")
			f.members(router.From.Configuration, path+"from.configuration.", "")
			f.value(router.From.Processors, path+"from.processors", "")
			router.To.Path = f.text(router.To.Path, path+"to.path", "")
			f.members(router.To.Configuration, path+"to.configuration.", "")
			f.value(router.To.Processors, path+"to.processors", "")
		}
	}
	// The chain's own variables come last, since the settings above read them as they were written.
	filler{chain: c, owner: "the chain's configuration"}.members(c.definition.RuleChain.Configuration, "", "")
}

// inspectVariables reports what Fill has refused.
func (c *Chain) inspectVariables(found *findings) {
	for _, owner := range slices.Sorted(maps.Keys(c.unfilled)) {
		*found = append(*found, c.unfilled[owner]...)
	}
}

// filler fills the settings of one node or endpoint, in place. Its methods take
// the path that errors give, and the key that says what kind of text it is.
type filler struct {
	chain     *Chain
	owner     string
	isSQLNode bool
}

func (f filler) members(members types.Configuration, prefix, parentKey string) {
	for _, name := range slices.Sorted(maps.Keys(members)) {
		key := name
		if strings.EqualFold(parentKey, "mapping") { // the user names its members, which are all expressions
			key = parentKey
		}
		value := f.value(members[name], prefix+name, key)
		delete(members, name)
		members[f.text(name, prefix+name, "")] = value
	}
}

func (f filler) value(given any, path, key string) any {
	switch given := given.(type) {
	case string:
		return f.text(given, path, key)
	case map[string]any:
		f.members(given, path+".", key)
	case []any:
		for i, element := range given {
			given[i] = f.value(element, fmt.Sprintf("%s[%d]", path, i), key)
		}
	case []string:
		for i, element := range given {
			given[i] = f.text(element, fmt.Sprintf("%s[%d]", path, i), key)
		}
	}
	return given
}

func (f filler) text(text, path, key string) string {
	// A ${vars.x} that holds a global is written out here, so that the value is escaped and checked for this setting.
	text = chainVariable.ReplaceAllStringFunc(text, func(written string) string {
		if held := f.chain.expand(written); variables.Uses(held) {
			return held
		}
		return written
	})
	setting := variables.Setting{Key: key, Stored: f.isSQLNode && storedSetting.MatchString(path)}
	text, errs := f.chain.environment.Expand(text, setting)
	for _, err := range errs {
		finding := Finding{Error, fmt.Sprintf("%s: %s: %v", f.owner, path, err)}
		f.chain.unfilled[f.owner] = append(f.chain.unfilled[f.owner], finding)
	}
	return text
}
