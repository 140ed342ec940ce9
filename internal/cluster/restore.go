package cluster

import (
	"bytes"
	"fmt"
	"io"
	"path/filepath"
	"strconv"

	"github.com/twmb/franz-go/pkg/kgo"
)

// restore brings back the key group as its last commit left it, and returns that commit's header.
func (w *worker) restore() (*header, error) {
	topic, defined := w.config.stateTopic(), w.session.defined
	w.log.copy = diskCopy{topicID: defined.TopicIDs[topic] + defined.ID, chunks: -1}
	if folder := w.node.Folder(); folder != "" {
		w.log.copy.path = filepath.Join(folder, "key-groups", strconv.Itoa(int(w.number)))
	}
	latest, err := w.findGeneration()
	if err != nil {
		return nil, fmt.Errorf("restoring from topic %s: %w", topic, err)
	}
	if latest.chunks == 0 {
		w.share.Start(int(w.number), defined.KeyGroups)
		return new(header), nil
	}
	state, err := decodeFrames(latest.frames)
	if err != nil {
		return nil, fmt.Errorf("restoring from topic %s: %w", topic, err)
	}
	isEdited, err := w.share.Restore(bytes.NewReader(state.snapshot), io.MultiReader(state.changes...), int(w.number), defined.KeyGroups)
	if err != nil {
		return nil, fmt.Errorf("restoring from topic %s: %w", topic, err)
	}
	w.log.extent = latest.extent
	if !isEdited {
		w.log.checkpointBytes, w.log.commitBytes = state.checkpointBytes, len(latest.frames)-state.checkpointBytes
	}
	w.keepCopy(latest.frames, true)
	last := state.header
	return &last, nil
}

func (w *worker) keepCopy(frames []byte, begins bool) {
	if err := w.log.copy.write(frames, w.log.extent, begins); err != nil {
		w.config.Note("copies of state that were not written, so that a restore fetches it from Kafka", err)
	}
}

// findGeneration returns the latest, which has no chunks for a key group that has never committed.
// It begins with the disk's copy or the group's hint, whichever is later. To read from further back is always safe.
func (w *worker) findGeneration() (*generation, error) {
	topic := w.config.stateTopic()
	end, err := w.client.offsetOf(w.stopping, logEnd, topic, w.number)
	if err != nil || end == 0 {
		return new(generation), err
	}
	hints, _ := w.client.groupOffsets(w.stopping, w.config.Name, map[string][]int32{topic: {w.number}}) // it can do without
	g := w.log.copy.read()
	from := g.next
	if hint := hints[topic][w.number]; hint > from {
		g, from = generation{}, hint
	}
	if 0 < from && from <= end {
		if err := w.fetchState(&g, from, end); err != nil || g.chunks > 0 && !g.hasGap {
			return &g, err
		}
	}
	g = generation{}
	from, err = w.client.offsetOf(w.stopping, logStart, topic, w.number)
	if err == nil {
		err = w.fetchState(&g, from, end)
	}
	if err == nil && (g.hasGap || g.chunks == 0 && from > 0) {
		err = fmt.Errorf("%w; %s", errDamaged, startAfresh)
	}
	return &g, err
}

// fetchState adds the committed records from one offset up to another.
func (w *worker) fetchState(g *generation, from, end int64) error {
	// fetchedShare is the part of a restore's progress that fetching stands for. The rest is the replay.
	const fetchedShare = 0.9
	return w.config.readRange(w.stopping, w.config.stateTopic(), w.number, from, end, func(r *kgo.Record) {
		g.add(r)
		w.update(func() { w.progress = fetchedShare * float64(r.Offset+1-from) / float64(end-from) })
	})
}
