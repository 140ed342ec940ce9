package rulehost

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir/internal/rulehost/chainfile"
	"github.com/weirsql/weir/internal/statedir"
)

// owner says which of RuleGo-Server's chains has the state under an id, so that it does not pass to a later chain with that id.
type owner struct {
	File chainfile.Identity `json:"file"`
	// Folders are those of its nodes and sources that lie outside its usual folder, relative to the data directory.
	Folders []string `json:"folders,omitempty"`
}

// ownerFiles is held while one is read and then changed, since each source of a chain does that by itself.
var ownerFiles sync.Mutex

// serverChain is a chain of one user of RuleGo-Server.
type serverChain struct {
	info    *types.RuleChainBaseInfo
	store   chainfile.Store
	dataDir string
	// folder is the usual one of its state.
	folder string
}

// serverChainOf reports false in other hosts, and for the inside of a dynamic component.
func serverChainOf(config types.Config, definition *types.RuleChain) (*serverChain, bool) {
	workDir := config.Properties.GetValue(workDirProperty)
	if workDir == "" || definition == nil || definition.RuleChain.ID == "" {
		return nil, false
	}
	user, _ := definition.RuleChain.AdditionalInfo[usernameInfo].(string)
	if !filepath.IsLocal(user) || isComponent(config, definition) {
		return nil, false
	}
	folder, _ := usualFolder(config, definition)
	return &serverChain{info: &definition.RuleChain, store: chainfile.StoreOf(workDir, user), dataDir: absolute(workDir), folder: folder}, true
}

// ownerPath is beside the chain's folder, so that a folder which was set aside can be renamed back. No chain's folder has a dot in its name.
func (c *serverChain) ownerPath() string { return c.folder + ".owner" }

// readOwner reports false if the file is missing or damaged. The state then belongs to whichever chain has the id.
func (c *serverChain) readOwner() (owner, bool) {
	var stored owner
	text, err := os.ReadFile(c.ownerPath())
	if err != nil || json.Unmarshal(text, &stored) != nil {
		return owner{}, false
	}
	return stored, true
}

// writeOwner leaves the disk alone if nothing has changed.
func (c *serverChain) writeOwner(o owner) error {
	text, err := json.Marshal(o)
	if err != nil {
		return err
	}
	stored, err := os.ReadFile(c.ownerPath())
	if err == nil && bytes.Equal(stored, text) {
		return nil
	}
	dir := statedir.At(statedir.System, filepath.Dir(c.folder))
	if err := dir.Create(); err != nil {
		return err
	}
	return dir.Replace(filepath.Base(c.ownerPath()), func(file io.Writer) error {
		_, err := file.Write(text)
		return err
	})
}

// ClaimFolder records that the folder of a node or a source belongs to a chain of RuleGo-Server, and is to be set aside
// if that chain is deleted. It does nothing in other hosts, or where the chain's file cannot be identified.
func (p *Place) ClaimFolder(definition *types.RuleChain, path string) {
	c, ok := serverChainOf(p.Config, definition)
	if !ok {
		return
	}
	ownerFiles.Lock()
	defer ownerFiles.Unlock()
	file, ok := c.store.Identify(c.info)
	if !ok {
		return
	}
	o, _ := c.readOwner()
	o.File = file
	relative, err := filepath.Rel(c.dataDir, path)
	if err == nil && filepath.Dir(path) != c.folder && !slices.Contains(o.Folders, relative) {
		o.Folders = append(o.Folders, relative)
	}
	if err := c.writeOwner(o); err != nil {
		p.Warnf("if the chain is deleted, another with its id may get its state: %v", err)
	}
}

var errChainDeleted = errors.New("it is the state of a deleted chain that had this id")

// setAsideIfDeleted is for a chain that is about to load, and is not running. After an error it must not load.
func setAsideIfDeleted(config types.Config, definition *types.RuleChain) error {
	c, ok := serverChainOf(config, definition)
	if !ok {
		return nil
	}
	ownerFiles.Lock()
	defer ownerFiles.Unlock()
	former, ok := c.readOwner()
	if !ok || !c.store.WasDeleted(former.File, c.info) {
		return nil
	}
	for _, path := range c.foldersOf(former) {
		switch err := statedir.SetAsideUnused(statedir.System, path, errChainDeleted); {
		case errors.Is(err, fs.ErrNotExist):
		case statedir.IsSetAside(err):
			c.warnf(config, "%v", err)
		case errors.Is(err, statedir.ErrLocked): // users of the server can share a stateDir
			c.warnf(config, "a deleted chain had this id, but %s is not set aside: %v", path, err)
		default:
			return err
		}
	}
	// This comes last, so that the next load finishes what a crash or an error has left.
	return os.Remove(c.ownerPath())
}

func (c *serverChain) foldersOf(o owner) []string {
	paths := []string{c.folder}
	for _, relative := range o.Folders {
		if filepath.IsLocal(relative) {
			paths = append(paths, filepath.Join(c.dataDir, relative))
		}
	}
	return paths
}

func (c *serverChain) warnf(config types.Config, format string, args ...any) {
	if config.Logger != nil {
		config.Logger.Warnf("chain %s: %s", c.info.ID, fmt.Sprintf(format, args...))
	}
}
