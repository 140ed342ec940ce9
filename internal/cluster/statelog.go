package cluster

import (
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	// chunkBytes is the most of a frame or a parcel that one record holds.
	chunkBytes = 256 << 10
	// leastGeneration is how many bytes of commits may follow even the smallest checkpoint.
	leastGeneration = 64 << 10
)

// extent is where a generation lies in its partition of the state topic.
//
// A generation is a checkpoint and the commits after it, cut into chunks. Each has its index as its key, so
// compaction leaves just the latest generation, once tombstones have cleared what a longer one had beyond it.
type extent struct {
	// start is the offset of the first chunk, and next follows the last.
	start, next int64
	chunks      int
}

// generation is one as it is read.
type generation struct {
	extent
	frames []byte
	// hasGap is set if a chunk is missing, as in a generation that compaction has begun on.
	hasGap bool
}

// add takes the partition's next committed record.
func (g *generation) add(r *kgo.Record) {
	if r.Attrs.IsControl() || r.Value == nil {
		return
	}
	switch index, err := strconv.Atoi(string(r.Key)); {
	case err == nil && index == 0:
		*g = generation{extent: extent{start: r.Offset}, frames: g.frames[:0]}
	case err != nil || index != g.chunks || g.hasGap:
		g.hasGap = true
		return
	}
	g.frames, g.chunks, g.next = append(g.frames, r.Value...), g.chunks+1, r.Offset+1
}

// stateLog is a task's generation as it is written.
type stateLog struct {
	extent
	// checkpointBytes is 0 if the next commit must be a checkpoint. commitBytes is the size of those since.
	checkpointBytes, commitBytes int
	copy                         diskCopy
}

// wantsCheckpoint reports whether the commits, with so many more bytes, would outgrow the state.
func (l *stateLog) wantsCheckpoint(more int) bool {
	return l.checkpointBytes == 0 || l.commitBytes+more > max(l.checkpointBytes, leastGeneration)
}

// append returns a frame's records. Any tombstones follow the chunks.
func (l *stateLog) append(frame []byte, isCheckpoint bool) (chunks, tombstones []*kgo.Record) {
	former := l.chunks
	l.commitBytes += len(frame)
	if isCheckpoint {
		l.chunks, l.checkpointBytes, l.commitBytes = 0, len(frame), 0
	}
	for chunk := range slices.Chunk(frame, chunkBytes) {
		chunks = append(chunks, &kgo.Record{Key: []byte(strconv.Itoa(l.chunks)), Value: chunk})
		l.chunks++
	}
	for index := l.chunks; index < former; index++ {
		tombstones = append(tombstones, &kgo.Record{Key: []byte(strconv.Itoa(index))})
	}
	return chunks, tombstones
}
