package host

import (
	"fmt"
	"maps"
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
		version, err := rulehost.ReadStateVersion(&c.definition, c.expandSettings(node.Configuration))
		if err != nil {
			return nil, fmt.Errorf("%s: %s: %w", c.Path, describeNode(node), err)
		}
		name := version.FolderName(node.Id)
		if stateDir := c.expand(setting(node.Configuration, "stateDir")); stateDir != "" {
			folder.Path, err = rulehost.NamedFolder(types.NewProperties(), stateDir, id, name)
			if err != nil {
				return nil, fmt.Errorf("%s: %s: %w", c.Path, describeNode(node), err)
			}
		} else if own := c.DataFolder(data); own != "" {
			folder.Path = filepath.Join(own, statedir.Escape(id), name)
		} else {
			continue
		}
		folders = append(folders, folder)
	}
	return folders, nil
}

// expandSettings returns a copy of a node's configuration, with the chain's variables filled in where a value is text.
func (c *Chain) expandSettings(configuration types.Configuration) types.Configuration {
	expanded := maps.Clone(configuration)
	for key, value := range configuration {
		if text, ok := value.(string); ok {
			expanded[key] = c.expand(text)
		}
	}
	return expanded
}
