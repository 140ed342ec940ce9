package registry

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"

	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir/ekuiper/internal/translate"
	"github.com/weirsql/weir/host"
)

// ownerMark is the key of a chain's additionalInfo that holds its id if the registry wrote it. A copy under another id is not the registry's.
const ownerMark = "ekuiperApi"

// stateVersionKey is the setting that the console raises to reset a node.
const stateVersionKey = "stateVersion"

// definition is that of a chain which the registry has written, or is to.
type definition struct{ types.RuleChain }

func decodeDefinition(text []byte) *definition {
	var d definition
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	if _, err := host.Parse("", text); err != nil || decoder.Decode(&d.RuleChain) != nil {
		return nil
	}
	return &d
}

// readDefinition returns nil for a chain that is not the registry's.
func readDefinition(entry host.Entry) *definition {
	d := decodeDefinition(entry.Definition)
	if d == nil || d.RuleChain.RuleChain.AdditionalInfo[ownerMark] != entry.ID {
		return nil
	}
	return d
}

// newDefinition marks a translated chain. It takes over the resets of the one that it replaces, which may be nil, so as not to bring back old state.
func newDefinition(chain translate.Chain, present *definition) *definition {
	d := decodeDefinition(chain.JSON)
	base := &d.RuleChain.RuleChain
	base.AdditionalInfo = with(base.AdditionalInfo, ownerMark, chain.ID)
	if present == nil {
		return d
	}
	base.Configuration = with(base.Configuration, stateVersionKey, present.RuleChain.RuleChain.Configuration[stateVersionKey])
	for _, node := range d.Metadata.Nodes {
		if former, exists := present.GetNode(node.Id); exists {
			node.Configuration = with(node.Configuration, stateVersionKey, former.Configuration[stateVersionKey])
		}
	}
	return d
}

// with sets a key of a map that may be nil, unless the value is nil.
func with[M ~map[string]any](members M, key string, value any) M {
	if value == nil {
		return members
	}
	if members == nil {
		members = M{}
	}
	members[key] = value
	return members
}

func (d *definition) id() string      { return d.RuleChain.RuleChain.ID }
func (d *definition) isEnabled() bool { return !d.RuleChain.RuleChain.Disabled }

func (d *definition) encode(isEnabled bool) []byte {
	chain := d.RuleChain
	chain.RuleChain.Disabled = !isEnabled
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	_ = encoder.Encode(chain) // what came from JSON goes back
	return text.Bytes()
}

// digest is the same for a chain whether it is enabled or not.
func (d *definition) digest() string {
	sum := sha256.Sum256(d.encode(true))
	return hex.EncodeToString(sum[:16])
}
