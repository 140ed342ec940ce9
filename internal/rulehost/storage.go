package rulehost

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/rulego/rulego/api/types"
	ruleengine "github.com/rulego/rulego/engine"

	"github.com/weirsql/weir/internal/hostpath"
	"github.com/weirsql/weir/internal/statedir"
	"github.com/weirsql/weir/internal/stream"
)

// DataDirProperty is the property of a host's configuration that names its place for Weir's data.
const DataDirProperty = "weirDataDir"

// ReplayInfo is the entry of a chain's additionalInfo in which a host that knows all that feeds the chain says whether that [Replays].
const ReplayInfo = "weirReplay"

// These are RuleGo-Server's: its data directory, and the entry of a chain's additionalInfo that it fills with the chain's owner.
const (
	workDirProperty = "workDir"
	usernameInfo    = "username"
)

// DefaultFolder returns the folder of a chain whose nodes and sources name none, or "" if they are to stay in memory.
// shared is set if other chains of the host may have been given the same.
func DefaultFolder(config types.Config, definition *types.RuleChain) (path string, shared bool) {
	if definition == nil || isReplay(definition) || isComponent(config, definition) {
		return "", false
	}
	return usualFolder(config, definition)
}

// usualFolder is DefaultFolder for any chain, even one that stays in memory.
func usualFolder(config types.Config, definition *types.RuleChain) (path string, shared bool) {
	id := statedir.Escape(definition.RuleChain.ID)
	if data := config.Properties.GetValue(DataDirProperty); data != "" {
		return absolute(filepath.Join(data, id)), false
	}
	workDir := config.Properties.GetValue(workDirProperty)
	if workDir == "" || definition.RuleChain.ID == "" {
		return "", false
	}
	user, _ := definition.RuleChain.AdditionalInfo[usernameInfo].(string)
	return absolute(filepath.Join(workDir, "weir", statedir.Escape(user), id)), true
}

func absolute(path string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		return absolute
	}
	return path
}

// isReplay reports whether all that feeds a chain starts again from its beginning in each run.
func isReplay(definition *types.RuleChain) bool {
	if told, ok := definition.RuleChain.AdditionalInfo[ReplayInfo].(bool); ok {
		return told
	}
	endpoints := definition.Metadata.Endpoints
	return len(endpoints) > 0 && !slices.ContainsFunc(endpoints, func(e *types.EndpointDsl) bool { return e == nil || !Replays(e) })
}

// Replays reports whether an endpoint gives the same rows in each run: a simulator, a video file, or a file that is read once.
func Replays(e *types.EndpointDsl) bool {
	isSet := func(key string) bool {
		for name, value := range e.Configuration {
			if text := fmt.Sprint(value); strings.EqualFold(name, key) && value != nil && text != "" && text != "false" {
				return true
			}
		}
		return false
	}
	if e.Type == "endpoint/streamVideo" {
		return namesFile(e.Configuration)
	}
	if e.Type == "endpoint/streamSpool" {
		return !isSet("mode") || e.Configuration["mode"] == "once"
	}
	return e.Type == "endpoint/streamSimulator" || e.Type == "endpoint/streamFile" && !isSet("follow") && !isSet("stateDir")
}

// namesFile reports whether the url of a configuration is known to be a file's. One with a variable in it may be anything.
func namesFile(configuration types.Configuration) bool {
	for name, value := range configuration {
		if url, ok := value.(string); ok && strings.EqualFold(name, "url") {
			return strings.HasPrefix(url, "file://") || !strings.Contains(url, "://") && !strings.Contains(url, "${")
		}
	}
	return false
}

// isComponent reports whether a chain is the inside of a dynamic component. All its instances have the same ids.
func isComponent(config types.Config, definition *types.RuleChain) bool {
	if config.ComponentsRegistry == nil {
		return false
	}
	_, isDynamic := config.ComponentsRegistry.GetComponents()[definition.RuleChain.ID].(*ruleengine.DynamicNode)
	return isDynamic
}

// NamedFolder returns the folder of a node or a source under a stateDir, if the host allows that.
func NamedFolder(properties types.Properties, stateDir, chainID, name string) (string, error) {
	switch {
	case strings.Contains(stateDir, "${"): // RuleGo leaves a name that it does not know
		return "", fmt.Errorf("stateDir is %q, in which a variable has no value", stateDir)
	case strings.HasPrefix(stateDir, "~"):
		return "", fmt.Errorf("stateDir is %q, but only a shell expands ~: give the whole path", stateDir)
	}
	path, err := hostpath.Resolver(properties)(filepath.Join(stateDir, statedir.Escape(chainID), name))
	if err != nil {
		return "", fmt.Errorf("stateDir: %w", err)
	}
	return path, nil
}

// Storage returns where a node keeps its files: under stateDir, or else in the host's place for data. It has no Path if there is neither.
func (p *Place) Storage(stateDir string) (stream.Storage, error) {
	definition := p.definition()
	name := p.version.FolderName(p.ID)
	var chainID string
	if definition != nil {
		chainID = definition.RuleChain.ID
	}
	s := stream.Storage{Disk: statedir.System, Stores: storableMetadata(definition)}
	var err error
	if stateDir != "" {
		s.Path, err = NamedFolder(p.Config.Properties, stateDir, chainID, name)
	} else if folder, shared := DefaultFolder(p.Config, definition); folder != "" {
		s.Path, s.Optional = filepath.Join(folder, name), shared
	}
	return s, err
}

// Folder returns the node's, or "" if it keeps its state in memory. named is set if that is under a stateDir.
func (b *Binding) Folder() (path string, named bool) {
	path = b.config.Storage.Path
	usual, _ := b.Storage("")
	return path, path != "" && path != usual.Path
}

// Syncs reports whether the node's state is to outlast a power cut.
func (b *Binding) Syncs() bool {
	return b.config.Storage.Path != "" && b.config.Storage.Durability == stream.Synced
}

// AsksForLog reports whether the node's durability is log or sync.
func (b *Binding) AsksForLog() bool {
	return !b.OptsOut() && b.config.Storage.Durability != stream.Checkpointed
}

// OptsOut reports whether the node's durability is none.
func (b *Binding) OptsOut() bool { return b.config.Storage.Durability == "" }

var credentialWords = []string{"authorization", "cookie", "token", "secret", "password", "api-key", "api_key", "apikey"}

// storableMetadata keeps credentials off the disk, such as the headers that an HTTP endpoint
// copies into metadata. A key that the chain's nodes name is stored, since they need it for each attempt.
func storableMetadata(definition *types.RuleChain) func(key string) bool {
	nodes := sync.OnceValue(func() string {
		if definition == nil {
			return ""
		}
		text, _ := json.Marshal(definition.Metadata.Nodes) // what came from JSON goes back
		return string(text)
	})
	return func(key string) bool {
		lower := strings.ToLower(key)
		isCredential := slices.ContainsFunc(credentialWords, func(word string) bool { return strings.Contains(lower, word) })
		return !isCredential || strings.Contains(nodes(), key)
	}
}
