package sparkplug

import (
	"maps"
	"slices"
)

// change is all of a message that matters to later ones.
type change struct {
	// id is the same each time that a source sends the message, or 0 if the source cannot tell.
	id uint64
	topic
	seq, bdSeq optional
	// time is the payload's. For an edge node's death it is when that was received.
	time optional
	// birth is set for a birth.
	birth *birth
}

// view is what the messages before one mean for it.
type view struct {
	// birth is the sender's, or nil.
	birth *birth
	// missed counts the edge node's messages that were skipped just before this one.
	missed uint8
	// isStale marks the death of another connection than the one that was last born.
	isStale bool
	// orphans are the devices that die with their edge node.
	orphans []string
}

// session is what is known of an edge node, from its birth or its first message until its death.
type session struct {
	// seq and time are those of its latest message.
	seq, time optional
	bdSeq     optional
	// births has each device's, and under "" the edge node's own.
	births map[string]*birth
}

// skipped returns how many messages c skips, or that it is one which was overtaken or sent twice.
func (s *session) skipped(c *change) (missed uint8, isLate bool) {
	if !s.seq.isSet || !c.seq.isSet {
		return 0, false
	}
	const halfway = 128
	behind := uint8(s.seq.n - c.seq.n)
	hasTimes := s.time.isSet && c.time.isSet
	if hasTimes && c.time.n <= s.time.n && behind < halfway || !hasTimes && behind == 0 {
		return 0, true
	}
	return uint8(c.seq.n - s.seq.n - 1), false
}

// usage is what sessions take of their limits. An entry is an edge node or a device.
type usage struct {
	entries int
	bytes   int64
}

const (
	sessionBytes = 400
	deviceBytes  = 200
)

func (u usage) plus(other usage) usage {
	return usage{u.entries + other.entries, u.bytes + other.bytes}
}
func (u usage) minus(other usage) usage {
	return usage{u.entries - other.entries, u.bytes - other.bytes}
}

func usageOfSession(id edgeID) usage {
	return usage{1, sessionBytes + int64(len(id.group)+len(id.node))}
}

func usageOfBirth(device string, b *birth) usage {
	if b == nil {
		return usage{}
	}
	return usage{min(len(device), 1), deviceBytes + int64(len(device)) + b.bytes}
}

// sessions are those of all edge nodes. The same changes in the same order always give the same sessions.
type sessions struct {
	byEdge map[edgeID]*session
	used   usage
}

// view changes nothing.
func (all *sessions) view(c *change) (v view) {
	s := all.byEdge[c.edgeID]
	switch {
	case s == nil || c.kind == nodeBirth:
	case c.kind == nodeDeath:
		v.isStale = s.outlives(c)
		if !v.isStale {
			v.orphans = slices.DeleteFunc(slices.Sorted(maps.Keys(s.births)), func(device string) bool { return device == "" })
		}
	default:
		v.birth = s.births[c.device]
		v.missed, _ = s.skipped(c)
	}
	return v
}

// outlives reports whether a death is that of another connection. A broker can publish one after the next birth.
func (s *session) outlives(death *change) bool {
	return s.bdSeq.isSet && death.bdSeq.isSet && s.bdSeq != death.bdSeq
}

// usageOf returns all that an edge node and its devices take.
func (all *sessions) usageOf(id edgeID) (u usage) {
	s := all.byEdge[id]
	if s == nil {
		return u
	}
	for device, b := range s.births {
		u = u.plus(usageOfBirth(device, b))
	}
	return u.plus(usageOfSession(id))
}

// growth returns by how much a change would raise the usage. It is negative for one that frees some.
func (all *sessions) growth(c *change) usage {
	s, born := all.byEdge[c.edgeID], usageOfBirth(c.device, c.birth)
	switch {
	case c.kind == nodeDeath && (s == nil || s.outlives(c)), c.kind == deviceDeath && s == nil:
		return usage{}
	case c.kind == nodeDeath:
		return usage{}.minus(all.usageOf(c.edgeID))
	case c.kind == nodeBirth, s == nil:
		return usageOfSession(c.edgeID).plus(born).minus(all.usageOf(c.edgeID))
	case c.kind == data:
		return usage{}
	default:
		return born.minus(usageOfBirth(c.device, s.births[c.device]))
	}
}

func (all *sessions) apply(c *change) {
	all.used = all.used.plus(all.growth(c))
	s := all.byEdge[c.edgeID]
	switch {
	case c.kind == nodeDeath:
		if s != nil && !s.outlives(c) {
			delete(all.byEdge, c.edgeID)
		}
		return
	case c.kind == deviceDeath && s == nil:
		return
	case c.kind == nodeBirth, s == nil:
		s = &session{bdSeq: c.bdSeq, births: map[string]*birth{}}
		if all.byEdge == nil {
			all.byEdge = map[edgeID]*session{}
		}
		all.byEdge[c.edgeID] = s
	}
	if _, isLate := s.skipped(c); c.seq.isSet && !isLate {
		s.seq, s.time = c.seq, c.time
	}
	if c.kind.isBirth() {
		s.births[c.device] = c.birth
	} else if c.kind == deviceDeath {
		delete(s.births, c.device)
	}
}

// changes yields some that would make these sessions from none.
func (all *sessions) changes(yield func(change) bool) {
	for id, s := range all.byEdge {
		first := change{topic: topic{edgeID: id, kind: data}, seq: s.seq, time: s.time, bdSeq: s.bdSeq, birth: s.births[""]}
		if first.birth != nil {
			first.kind = nodeBirth
		}
		if !yield(first) {
			return
		}
		for device, b := range s.births {
			if device != "" && !yield(change{topic: topic{id, device, deviceBirth}, birth: b}) {
				return
			}
		}
	}
}
