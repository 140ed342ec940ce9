package source

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/weirsql/weir/internal/rulehost"
	"github.com/weirsql/weir/internal/rulehost/order"
	"github.com/weirsql/weir/internal/statedir"
	"github.com/weirsql/weir/internal/stream"
)

// chainPatience is how long a source waits for the chains that it feeds before it opens its state without them.
const chainPatience = 3 * time.Second

// feeds are the SQL nodes that a source's messages can come to, as they were at one count of loads.
type feeds struct {
	loads    uint64
	wiring   *wiring
	bindings []*rulehost.Binding
	// complete is set if every router's chain was there.
	complete bool
}

// fed returns the SQL nodes that the source's messages can come to. Only the source's own loop may call it.
func (h *Host) fed() *feeds {
	loads, w := order.Loads(), h.wiring.Load()
	if h.feeds.complete && h.feeds.loads == loads && h.feeds.wiring == w {
		return &h.feeds
	}
	now := feeds{loads: loads, wiring: w, complete: true}
	for _, r := range w.routes {
		if !r.toChain || r.varies {
			continue
		}
		inlet, err := rulehost.FindInlet(r.pool(), r.to.ToString())
		if rulehost.IsReloading(err) && h.feeds.bindings != nil {
			return &h.feeds // a reload keeps the nodes' jobs
		}
		if err != nil {
			now.complete = false
			continue
		}
		for _, b := range inlet.Bindings() {
			if !slices.Contains(now.bindings, b) {
				now.bindings = append(now.bindings, b)
			}
		}
	}
	h.feeds = now
	return &h.feeds
}

// Jobs returns how far each SQL node with state that the source feeds has come, by the node's name.
// Call it from Connect, Read, Commit or Close.
func (h *Host) Jobs() map[string]stream.Progress {
	jobs := map[string]stream.Progress{}
	for _, b := range h.fed().bindings {
		if progress := b.Job.Progress(); progress.Stateful {
			jobs[b.Name()] = progress
		}
	}
	return jobs
}

// Syncs reports whether a node that the source feeds is to outlast a power cut, so that the source's own state must too.
// Call it from Connect, Read, Commit or Close.
func (h *Host) Syncs() bool {
	return slices.ContainsFunc(h.fed().bindings, (*rulehost.Binding).Syncs)
}

// OpenFolder is for Connect. It returns the source's own folder, which stays locked until it is closed, or nil if the source is to stay in memory.
//
// The folder is under stateDir if that is not empty. Otherwise it is beside the state of a node that the source feeds and that names
// a stateDir, or else in the host's place for data. A source whose every SQL node has the durability none stays in memory with them.
func (h *Host) OpenFolder(ctx context.Context, stateDir string) (*statedir.Dir, error) {
	for began := time.Now(); !h.fed().complete && time.Since(began) < chainPatience; {
		if !pause(ctx, rulehost.PollInterval) {
			return nil, ctx.Err()
		}
	}
	path, shared, err := h.folder(stateDir)
	if err != nil || path == "" {
		return nil, err
	}
	dir, err := statedir.Open(statedir.System, path)
	if shared && errors.Is(err, statedir.ErrLocked) {
		h.Note("connections without a place for state", err)
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("stateDir: %w", err)
	}
	return dir, nil
}

// folder returns "" for none. shared is set if another chain of the host may have been given the same.
func (h *Host) folder(stateDir string) (path string, shared bool, err error) {
	name := statedir.Escape(h.id) + ".source" // no node's folder has a dot in its name
	bindings := h.fed().bindings
	switch {
	case h.optsOut:
		return "", false, nil
	case stateDir != "":
		path, err = rulehost.NamedFolder(h.Properties, stateDir, h.chainID, name)
		return path, false, err
	case len(bindings) > 0 && !slices.ContainsFunc(bindings, func(b *rulehost.Binding) bool { return !b.OptsOut() }):
		return "", false, nil
	}
	var candidates []string
	for _, b := range bindings {
		if folder, named := b.Folder(); named {
			stateDir := filepath.Dir(filepath.Dir(folder))
			candidates = append(candidates, filepath.Join(stateDir, statedir.Escape(h.chainID), name))
		}
	}
	usual, shared := rulehost.DefaultFolder(h.place.Config, h.wiring.Load().definition)
	if usual != "" {
		usual = filepath.Join(usual, name)
		candidates = append(candidates, usual)
	}
	if len(candidates) == 0 {
		return "", false, nil
	}
	// An edit of the nodes must not make it forget where it was.
	path = candidates[max(slices.IndexFunc(candidates, exists), 0)]
	return path, shared && path == usual, nil
}

func (h *Host) hasPlaceForData() bool {
	w := h.wiring.Load()
	if w == nil { // the source is in no endpoint
		return false
	}
	usual, _ := rulehost.DefaultFolder(h.place.Config, w.definition)
	return usual != ""
}

func exists(path string) bool {
	_, exists := statedir.At(statedir.System, path).Size(".")
	return exists
}
