package host

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir"
	"github.com/weirsql/weir/internal/statedir"
)

// DataFolder returns the chain's own folder under a place for data, or "" if it has none.
// That goes by the file's path, since chains of different files may have the same id.
func (c *Chain) DataFolder(data string) string {
	path, err := filepath.Abs(c.Path)
	if data == "" || err != nil || c.isPiped() {
		return ""
	}
	sum := sha256.Sum256([]byte(path))
	name := strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
	return filepath.Join(data, fmt.Sprintf("%s-%x", statedir.Escape(name), sum[:6]))
}

// isPiped reports whether the chain came from a pipe, whose path says nothing of which chain it is.
func (c *Chain) isPiped() bool {
	info, err := os.Stat(c.Path)
	return err == nil && !info.Mode().IsRegular() || strings.HasPrefix(c.Path, "/dev/") && !strings.HasPrefix(c.Path, "/dev/shm/")
}

// configFor returns RuleGo's configuration for a chain and its endpoints.
func (h *Host) configFor(chain *Chain) types.Config {
	config, folder := h.config, h.data
	if !h.keysByID {
		folder = chain.DataFolder(h.data)
	}
	if folder != "" {
		config.Properties = types.NewProperties()
		_ = weir.WithDataDir(folder)(&config) // which cannot fail
	}
	return config
}
