package migrate

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/weirsql/weir/internal/secret"
)

var (
	// setting matches a name and its value, in JSON at any depth of quoting or in YAML.
	setting = regexp.MustCompile(`([\w-]+)\\*["']?\s*:\s*\\*["']?([^"'\\\r\n,{}]+)`)
	// inURL matches the password of a URL.
	inURL = regexp.MustCompile(`://[^/\s:@"]*:([^\s"\\]+)@`)
)

// shortestHidden is the length from which a secret is hidden. To hide every "1" would spoil the text.
const shortestHidden = 4

// censor makes texts about an export fit for a terminal. It finds secrets in the export's own text, since one that cannot be parsed has them too.
type censor struct{ secrets []string }

func newCensor(export []byte) *censor {
	c := new(censor)
	for _, match := range setting.FindAllSubmatch(export, -1) {
		if secret.IsName(string(match[1])) {
			c.add(strings.TrimSpace(string(match[2])))
		}
	}
	for _, match := range inURL.FindAllSubmatch(export, -1) {
		c.add(string(match[1]))
	}
	return c
}

func (c *censor) add(value string) {
	if len(value) >= shortestHidden && !slices.Contains(c.secrets, value) {
		c.secrets = append(c.secrets, value)
	}
}

// hide masks the secrets in a text, and replaces the characters that a terminal would obey.
func (c *censor) hide(text string) string {
	slices.SortStableFunc(c.secrets, func(a, b string) int { return len(b) - len(a) }) // one may hold another
	for _, value := range c.secrets {
		text = strings.ReplaceAll(text, value, secret.Mask)
	}
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}

func (c *censor) hideIn(err error) error { return errors.New(c.hide(err.Error())) }

func (c *censor) hideAll(texts []string) {
	for i, text := range texts {
		texts[i] = c.hide(text)
	}
}
