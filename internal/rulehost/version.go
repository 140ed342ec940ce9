package rulehost

import (
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/rulego/rulego/api/types"
	rulestr "github.com/rulego/rulego/utils/str"

	"github.com/weirsql/weir/internal/statedir"
)

// StateVersionKey is the same in a chain's configuration and in a SQL node's.
const StateVersionKey = "stateVersion"

// StateVersion is the stateVersion of a node's chain, and the node's own. Each pair has a job and a folder
// of its own, so a change of either resets the node, and touches none of the files that it had.
type StateVersion struct{ Chain, Node uint64 }

// ReadStateVersion reads the configuration of a chain, which may be nil, and that of one of its nodes.
func ReadStateVersion(chain *types.RuleChain, node types.Configuration) (version StateVersion, err error) {
	if chain != nil {
		version.Chain, err = stateVersionIn(chain.RuleChain.Configuration)
		if err != nil {
			return version, fmt.Errorf("the chain's %w", err)
		}
	}
	version.Node, err = stateVersionIn(node)
	return version, err
}

// stateVersionIn takes empty text for 0, since an editor saves a cleared field so.
func stateVersionIn(configuration types.Configuration) (uint64, error) {
	for key, value := range configuration {
		if !strings.EqualFold(key, StateVersionKey) {
			continue
		}
		text := strings.TrimSpace(rulestr.ToString(value))
		if text == "" {
			continue
		}
		number, err := strconv.ParseUint(text, 10, 64)
		if err != nil {
			return 0, fmt.Errorf("%s is %q, and must be a whole number such as 1", StateVersionKey, text)
		}
		return number, nil
	}
	return 0, nil
}

// FolderName returns the name of a node's folder in its chain's, such as "hourly" or "hourly@0-1".
func (v StateVersion) FolderName(nodeID string) string { return statedir.Escape(nodeID) + v.suffix() }

// suffix is empty for the default version. No escaped id has an @.
func (v StateVersion) suffix() string {
	if v == (StateVersion{}) {
		return ""
	}
	return fmt.Sprintf("@%d-%d", v.Chain, v.Node)
}

// parseFolderName is the inverse of FolderName, except that the id stays escaped.
func parseFolderName(name string) (nodeID string, version StateVersion) {
	nodeID, suffix, _ := strings.Cut(name, "@")
	_, _ = fmt.Sscanf(suffix, "%d-%d", &version.Chain, &version.Node) // no suffix is the default version
	return nodeID, version
}

// ReadStateVersion sets the place's from the node's configuration. Call it before Storage and Bind.
func (p *Place) ReadStateVersion(configuration types.Configuration) (err error) {
	p.version, err = ReadStateVersion(p.definition(), configuration)
	return err
}

// UnusedVersion returns a stateVersion for the node that is above its own, and above any that has left a folder.
func (b *Binding) UnusedVersion() uint64 {
	highest := b.version.Node
	if storage := b.config.Storage; storage.Path != "" {
		names, _ := statedir.At(storage.Disk, filepath.Dir(storage.Path)).Names() // there may be no folder yet
		for _, name := range names {
			if id, version := parseFolderName(name); id == statedir.Escape(b.ID) {
				highest = max(highest, version.Node)
			}
		}
	}
	return highest + 1
}
