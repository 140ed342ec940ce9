package stream

import (
	"cmp"
	"math/rand/v2"
)

// Origin names a sequence of messages that keep their order: a file, a partition or a job's
// results, together with the way that they have come. Zero is no origin.
type Origin uint64

// OriginOf returns the origin with this name.
func OriginOf(name string) Origin { return Origin(1).Via(StepOf(name)) }

// Step is a node on a message's way.
type Step uint64

// StepOf returns the step with this name. It is the name's FNV-1a hash, and is part of the stored format.
func StepOf(name string) Step {
	hash := uint64(14695981039346656037)
	for i := range len(name) {
		hash = (hash ^ uint64(name[i])) * 1099511628211
	}
	return Step(hash)
}

// Via returns the origin of those of o's messages that have passed a step. It is part of the stored format.
func (o Origin) Via(step Step) Origin {
	if o == 0 {
		return 0
	}
	mixed := (uint64(o) ^ uint64(step)) * 0x9E3779B97F4A7C15
	return Origin(max(mixed^mixed>>29, 1))
}

// Offset is a message's place in its origin. Major is compared first.
type Offset struct{ Major, Minor uint64 }

// Compare returns -1 if o comes before other, +1 if it comes after, and otherwise 0.
func (o Offset) Compare(other Offset) int {
	return cmp.Or(cmp.Compare(o.Major, other.Major), cmp.Compare(o.Minor, other.Minor))
}

// Run is one pass of a sender over its messages. Within a run no message comes twice, so
// a sender starts a new one whenever it may send something again.
type Run uint32

// NewRun returns a run that differs from earlier ones, and from zero.
func NewRun() Run { return Run(rand.Uint32() | 1) }

// Position says where a message came from. It is the same each time that the message is sent, but for Run.
// The zero Position is that of a sender who cannot tell, whose messages are never repeats.
type Position struct {
	Origin Origin
	Offset Offset
	// Part tells apart the visits that one message makes to a node, as in a loop.
	Part uint64
	Run  Run
	// Partition is 0, or names the one that the message is from, if its source has some that can run ahead of each other.
	Partition uint64
	// Rewinds is set if the source reads the message again should a job lose it.
	Rewinds bool
	// Recalled marks a message that was sent before under another offset, as a broker's retained message is.
	// Only a job that had taken nothing before the connection that Offset.Major numbers takes it.
	Recalled bool
}

// Known reports whether the position tells anything.
func (p Position) Known() bool { return p.Origin != 0 }

// Via returns the position of the message once it has passed a step.
func (p Position) Via(step Step) Position {
	p.Origin = p.Origin.Via(step)
	return p
}

// Visit returns the position of the message's nth visit to a node, from 0.
func (p Position) Visit(n int) Position {
	const bitsPerNode = 20
	if n > 0 {
		p.Part = p.Part<<bitsPerNode + uint64(n)
	}
	return p
}
