package host

import (
	"fmt"
	"path/filepath"

	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir/internal/rulehost"
	"github.com/weirsql/weir/internal/statedir"
)

// NodeFolder is where one SQL node keeps its files. It need not exist.
type NodeFolder struct {
	Chain, Node, Path string
}

// NodeFolders returns those of the chain's SQL nodes, as they are when it runs with a place for data.
func (c *Chain) NodeFolders(data string) (folders []NodeFolder, err error) {
	for _, node := range c.definition.Metadata.Nodes {
		if !isWeirNode(node.Type) {
			continue
		}
		folder := NodeFolder{Chain: c.id(), Node: node.Id}
		id := c.definition.RuleChain.ID
		if stateDir := c.expand(setting(node.Configuration, "stateDir")); stateDir != "" {
			folder.Path, err = rulehost.NamedFolder(types.NewProperties(), stateDir, id, statedir.Escape(node.Id))
			if err != nil {
				return nil, fmt.Errorf("%s: %s: %w", c.Path, describeNode(node), err)
			}
		} else if own := c.DataFolder(data); own != "" {
			folder.Path = filepath.Join(own, statedir.Escape(id), statedir.Escape(node.Id))
		} else {
			continue
		}
		folders = append(folders, folder)
	}
	return folders, nil
}
