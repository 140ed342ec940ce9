package source

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/weirsql/weir/internal/rulehost"
	"github.com/weirsql/weir/internal/statedir"
)

// chainPatience is how long a source waits for the chains that it feeds before it opens its state without them.
const chainPatience = 3 * time.Second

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
	h.place.ClaimFolder(h.wiring.Load().definition, path)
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
