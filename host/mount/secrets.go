package mount

import (
	"encoding/json"
	"regexp"

	"github.com/weirsql/weir/host"
	"github.com/weirsql/weir/internal/secret"
)

// jsonText matches a string in JSON, with the colon that follows it if it is a key.
var jsonText = regexp.MustCompile(`"(?:[^"\\]|\\.)*":?`)

// hideSecrets masks, in the values of an answer's JSON, the secrets of the server's globals and of the chains that were read.
//
// They are not given to [secret.Add], which holds for the whole process: one user's password would then
// be masked in another's rows, where it could be guessed at.
func (c *chains) hideSecrets(body []byte) []byte {
	secrets := c.secrets
	if config, isKnown := c.config(); isKnown {
		globals, _ := json.Marshal(config.Properties) // a map of texts
		secrets = append(secrets, host.Secrets(globals)...)
	}
	if len(secrets) == 0 {
		return body
	}
	masker := secret.Masker(secrets)
	return jsonText.ReplaceAllFunc(body, func(quoted []byte) []byte {
		var text string
		if json.Unmarshal(quoted, &text) != nil { // it is a key
			return quoted
		}
		masked := masker.Replace(text)
		if masked == text {
			return quoted
		}
		quoted, _ = json.Marshal(masked) // no text fails
		return quoted
	})
}
