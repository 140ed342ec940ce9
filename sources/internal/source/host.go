package source

import (
	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir/internal/hosting"
)

// Host is where a source runs. It is safe for concurrent use.
type Host struct {
	// Properties are the RuleGo host's, for package hostpath.
	Properties types.Properties

	// chainID and id are final once the endpoint has a router.
	chainID, id string
	place       hosting.Place
	throttle    hosting.Throttle
	// position is kept here when there is no stateDir.
	position storedPosition
}

// Name returns the ids of the chain and the endpoint, which stay the same through restarts. Call it from Connect on.
func (h *Host) Name() (chainID, endpointID string) { return h.chainID, h.id }

// Warnf logs a line that names the endpoint.
func (h *Host) Warnf(format string, args ...any) { h.place.Warnf(format, args...) }

// Note logs an event that can come often, in at most one line per ten seconds for each name.
func (h *Host) Note(name string, cause error) { h.throttle.Note(&h.place, name, 1, cause) }

func (h *Host) setName(chainID, id string) {
	h.chainID, h.id, h.place.ID = chainID, id, id
	if chainID != "" {
		h.place.ID = chainID + "/" + id
	}
}
