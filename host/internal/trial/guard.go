package trial

import (
	"context"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// Guard keeps one trial within its limits, and makes it rest so that the chains have most of the CPU.
// It stops the trial with a panic, which [Queue.Do] recovers.
type Guard struct {
	ctx          context.Context
	workingSince time.Time
	// The heap may grow from heapAtStart by heapRoom.
	heapAtStart, heapRoom uint64
	// stateBytes is nil until there is a pipeline.
	stateBytes func() int64
}

// stop is what a Guard panics with.
type stop struct{ err error }

func newGuard(ctx context.Context) *Guard {
	heap := heapBytes()
	// The garbage of the chains comes and goes in proportion to the heap, so a large one needs more room.
	return &Guard{ctx: ctx, workingSince: time.Now(), heapAtStart: heap, heapRoom: max(mostGrowth, heap/2)}
}

// check is the engine's watchdog.
func (g *Guard) check(textBytes int) {
	if textBytes > mostTextBytes {
		panic(stop{stopped("the text computed for one row passed the limit of %d MiB", mostTextBytes>>20)})
	}
	if g.stateBytes != nil && g.stateBytes() > mostStateBytes {
		panic(stop{stopped("its state passed the limit of %d MiB", mostStateBytes>>20)})
	}
	if time.Since(g.workingSince) >= workSlice {
		g.checkHeap()
		g.rest()
	}
}

func (g *Guard) checkHeap() {
	if heapBytes() <= g.heapAtStart+g.heapRoom {
		return
	}
	runtime.GC()
	// With less than a quarter of the room free, it would do little but collect garbage.
	if heapBytes() > g.heapAtStart+g.heapRoom/4*3 {
		panic(stop{stopped("memory grew by the limit of about %d MiB", g.heapRoom>>20)})
	}
}

// release gives back the memory of a large trial that has ended, so that the next does not start from its garbage.
func (g *Guard) release() {
	g.stateBytes = nil // which holds the pipeline
	if heapBytes() > g.heapAtStart+g.heapRoom/3 {
		debug.FreeOSMemory()
	}
}

func (g *Guard) restOwed() time.Duration { return restPerWork * time.Since(g.workingSince) }

func (g *Guard) rest() {
	select {
	case <-time.After(g.restOwed()):
	case <-g.ctx.Done():
	}
	g.workingSince = time.Now()
	if g.ctx.Err() != nil {
		panic(stop{context.Cause(g.ctx)})
	}
}

// heapBytes counts the process's objects, live or not yet collected.
func heapBytes() uint64 {
	sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}
