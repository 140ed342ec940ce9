package source

import (
	"sync/atomic"

	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir/internal/rulehost"
	"github.com/weirsql/weir/internal/stream"
)

// Host is where a source runs. It is safe for concurrent use.
type Host struct {
	// Properties are the RuleGo host's, for package hostpath.
	Properties types.Properties

	// chainID and id are final once the endpoint has a router.
	chainID, id string
	place       rulehost.Place
	log         stream.Log
	wiring      atomic.Pointer[wiring]
	// optsOut is set if the endpoint's durability is none.
	optsOut     bool
	messageType string
	// These count what did not pass through the loop.
	takenMessages, takenBytes atomic.Int64

	feeds atomic.Pointer[feeds]
	// position belongs to the source's own loop, and outlasts a connection.
	position *positionState
	// lag is nil until the endpoint starts.
	lag atomic.Pointer[lagReporter]

	trouble atomic.Pointer[Trouble]
	// redials counts the reports of being away.
	redials atomic.Int64
	// isReplaced is set from a reload until the endpoint is adopted, and isStopping from the start of a stop.
	isReplaced, isStopping atomic.Bool
}

// Name returns the ids of the chain and the endpoint, which stay the same through restarts. Call it from Connect on.
func (h *Host) Name() (chainID, endpointID string) { return h.chainID, h.id }

// IsLeaving reports whether the endpoint is stopping, other than for a reload of its chain.
func (h *Host) IsLeaving() bool { return h.isStopping.Load() && !h.isReplaced.Load() }

// Warnf logs a line that names the endpoint.
func (h *Host) Warnf(format string, args ...any) { h.place.Warnf(format, args...) }

// Note logs an event that can come often, in at most one line per ten seconds for each name.
func (h *Host) Note(name string, cause error) { h.log.Note(name, 1, cause) }

func (h *Host) setName(chainID, id string) {
	h.chainID, h.id, h.place.ID = chainID, id, id
	if chainID != "" {
		h.place.ID = chainID + "/" + id
	}
}

// Trouble is a fault that leaves a Conn open, because its client mends what it can by itself.
type Trouble struct {
	Fault error
	// Away is set if an attempt to reach the server has just failed.
	Away bool
}

// Report logs the trouble, and shows it in the endpoint's health until the next report. The zero Trouble is none.
func (h *Host) Report(t Trouble) {
	was := h.trouble.Swap(&t)
	if lag := h.lag.Load(); lag != nil && t.Away != (was != nil && was.Away) {
		lag.setAway(t.Away)
	}
	if t.Fault != nil {
		h.Note("faults, after which it keeps trying", t.Fault)
	}
	if t.Away {
		h.redials.Add(1)
	}
}
