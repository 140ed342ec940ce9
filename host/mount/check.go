package mount

import (
	"bytes"
	"os"
	"strings"

	"github.com/rulego/rulego"
	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir/host"
	"github.com/weirsql/weir/internal/rulehost"
)

// allowListKey is the server's property that says which files a chain may use.
const allowListKey = "filePathWhitelist"

// Check tries the nodes under the server's rules for files, and with its globals. Those can be had only from
// a running chain. If the user has none, no file may be read, and an error that may come of that is a warning.
func (c *chains) Check(id string, definition []byte) host.Verdict {
	c.secrets = append(c.secrets, host.Secrets(definition)...)
	config, isKnown := c.config()
	if !isKnown {
		config = rulego.NewConfig()
		config.Properties.PutValue(allowListKey, os.DevNull)
	}
	running, _ := c.user.pool.Get(id)
	verdict := host.JudgeIn(config, host.Entry{ID: id, Definition: definition}, c.List(), running)

	usesGlobals := bytes.Contains(definition, []byte("${global."))
	for i, finding := range verdict.Findings {
		if !isKnown && (usesGlobals || strings.Contains(finding.Text, allowListKey)) {
			verdict.Findings[i] = host.Finding{Severity: host.Warning, Text: "the server's files and globals are not known until one of your chains runs: " + finding.Text}
		}
	}
	return verdict
}

// config returns what the server gives each of the user's chains. It reports false if none runs.
func (c *chains) config() (config types.Config, isKnown bool) {
	c.user.pool.Range(func(_, value any) bool {
		if root := rulehost.RootOf(value.(types.RuleEngine)); root != nil {
			config = root.Config()
			isKnown = true
		}
		return !isKnown
	})
	return config, isKnown
}
