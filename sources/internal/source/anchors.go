package source

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/weirsql/weir/internal/stream"
)

// node is how far a SQL node with state on disk had come when it had all before the position.
type node struct {
	Epoch string `json:"epoch"`
	Taken int64  `json:"taken"`
	// Unlogged is set if a crash takes it back to its checkpoint.
	Unlogged bool `json:"unlogged,omitempty"`
}

// isLost reports whether the node has come back with less than it had.
func (n node) isLost(now stream.Progress) bool {
	return now.Durability != "" && now.Epoch != n.Epoch && now.Recovered < n.Taken
}

// anchor is a position that was saved, with its number among those. A node's is the last that its checkpoint is known to cover.
type anchor struct {
	Number   int64           `json:"number"`
	Position json.RawMessage `json:"position,omitempty"`
}

var errNodeLost = errors.New("a node has come back with less than it had taken, so the source goes back too")

// findJobs forgets the nodes that the source no longer feeds. While a chain is missing, that cannot be told.
func (s *positionState) findJobs() {
	if !s.rewinds {
		return
	}
	fed := s.host.fed()
	if fed.complete {
		clear(s.jobs)
	}
	for _, b := range fed.bindings {
		s.jobs[b.Name()] = b.Job
	}
	for name := range s.nodes {
		if fed.complete && s.jobs[name] == nil {
			s.removeNode(name)
		}
	}
}

// progressOf reports false for a node whose state has not been opened.
func (s *positionState) progressOf(name string) (stream.Progress, bool) {
	job := s.jobs[name]
	if job == nil {
		return stream.Progress{}, false
	}
	progress := job.LastProgress()
	return progress, progress.Epoch != ""
}

// checkNodesAreLoaded keeps the source from reading on before it knows what the nodes have lost.
// Once a node has taken a later message, it would take the lost ones for repeats.
func (s *positionState) checkNodesAreLoaded() error {
	s.findJobs()
	for name := range s.nodes {
		if s.rewinds && s.jobs[name] == nil {
			return fmt.Errorf("it waits for a router's chain, which may hold the node %s", name)
		}
	}
	return nil
}

// anchorOfLost returns the earliest anchor of the nodes that have come back with less than they had.
func (s *positionState) anchorOfLost() (anchor, bool) {
	return s.earliestAnchor(func(name string, had node) bool {
		now, _ := s.progressOf(name)
		return had.isLost(now)
	})
}

func (s *positionState) earliestAnchor(among func(string, node) bool) (earliest anchor, found bool) {
	if !s.rewinds {
		return earliest, false
	}
	for name, n := range s.nodes {
		a := s.anchors[name]
		if among(name, n) && (!found || a.Number < earliest.Number) {
			earliest, found = a, true
		}
	}
	return earliest, found
}

// goBackTo drops what is later than an anchor, so that the numbers stay in the order of the positions.
func (s *positionState) goBackTo(back anchor) {
	s.history.entries = nil
	for name, a := range s.anchors {
		if a.Number > back.Number {
			s.setAnchor(name, back)
		}
	}
}

// anchorNewNodes is for the end of a batch, before the position moves. A node needs nothing from before its first batch.
func (s *positionState) anchorNewNodes() {
	s.findJobs()
	for name := range s.jobs {
		if _, known := s.nodes[name]; known {
			continue
		}
		now, _ := s.progressOf(name)
		if now.Durability != "" {
			s.setNode(name, node{})
			s.setAnchor(name, anchor{s.history.last, s.position})
		}
	}
}

// followNodes moves the anchors of the nodes that have had a checkpoint. With recount, it first notes how far each has come.
func (s *positionState) followNodes(recount bool) {
	if !s.rewinds {
		return
	}
	s.findJobs()
	saved := make(map[string]int64, len(s.nodes))
	for name, n := range s.nodes {
		now, isOpen := s.progressOf(name)
		switch {
		case !isOpen:
		case now.Durability == "":
			s.removeNode(name)
		case recount || !n.isLost(now):
			if recount {
				n.Taken = now.Taken
			}
			n.Epoch, n.Unlogged = now.Epoch, now.Durability == stream.Checkpointed
			s.setNode(name, n)
			saved[name] = now.Saved
		}
	}
	if recount {
		s.history.add(s.position, s.nodes, s.anchors)
	}
	for name, count := range saved {
		if later := s.history.covered(name, count); later.Number > s.anchors[name].Number {
			s.setAnchor(name, later)
		}
	}
}

// Checkpoint has the nodes that keep no log save their state now, so that Settled catches up at the next Save.
func (s *positionState) Checkpoint() (err error) {
	for name, n := range s.nodes {
		if job := s.jobs[name]; job != nil && n.Unlogged {
			err = errors.Join(err, job.Checkpoint())
		}
	}
	return err
}
