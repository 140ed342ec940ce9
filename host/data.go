package host

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir"
	"github.com/weirsql/weir/components/streampublish"
	"github.com/weirsql/weir/internal/rulehost"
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

// NeedsData reports whether any of the chains would use a place for data.
func NeedsData(chains []*Chain) bool {
	return slices.ContainsFunc(chains, func(c *Chain) bool { return !c.isReplay(chains) })
}

// placed returns the chain with the mark that tells its nodes and endpoints whether to stay in memory.
// They cannot tell by themselves, since each endpoint runs apart and may be in another file.
func (c *Chain) placed(all []*Chain) *Chain {
	placed := *c
	info := map[string]any{}
	maps.Copy(info, c.definition.RuleChain.AdditionalInfo)
	info[rulehost.ReplayInfo] = c.isReplay(all)
	placed.definition.RuleChain.AdditionalInfo = info
	return &placed
}

// isReplay reports whether the chain is fed, and only by endpoints that give the same rows in each run.
func (c *Chain) isReplay(all []*Chain) bool {
	feeders := c.feeders(all, map[*Chain]bool{})
	return len(feeders) > 0 && !slices.ContainsFunc(feeders, func(e *types.EndpointDsl) bool { return !rulehost.Replays(e) })
}

// feeders returns the endpoints whose messages may come to the chain, however indirectly. Its own count among them.
func (c *Chain) feeders(all []*Chain, seen map[*Chain]bool) (feeders []*types.EndpointDsl) {
	if seen[c] {
		return nil
	}
	seen[c] = true
	for _, other := range all {
		if other.nodesMayCall(c) {
			feeders = append(feeders, other.feeders(all, seen)...)
		}
		for _, e := range other.definition.Metadata.Endpoints {
			switch {
			case other != c && !other.mayRoute(e, c):
			case e.Type == subscriberType:
				feeders = append(feeders, publishersFeeders(all, seen)...)
			default:
				feeders = append(feeders, e)
			}
		}
	}
	return feeders
}

func publishersFeeders(all []*Chain, seen map[*Chain]bool) (feeders []*types.EndpointDsl) {
	for _, c := range all {
		if slices.ContainsFunc(c.definition.Metadata.Nodes, func(n *types.RuleNode) bool { return n.Type == streampublish.Type }) {
			feeders = append(feeders, c.feeders(all, seen)...)
		}
	}
	return feeders
}

func (c *Chain) nodesMayCall(target *Chain) bool {
	return slices.ContainsFunc(c.nodeCalls(), target.mayBeCalledBy)
}

func (c *Chain) mayRoute(e *types.EndpointDsl, target *Chain) bool {
	return slices.ContainsFunc(c.routes(e), target.mayBeCalledBy)
}

func (c *Chain) mayBeCalledBy(call call) bool { return call.varies || call.chain == c.id() }
