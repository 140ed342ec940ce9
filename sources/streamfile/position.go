package streamfile

import (
	"cmp"
	"context"
	"crypto/rand"
	"slices"
	"strconv"

	"github.com/weirsql/weir/internal/stream"
	"github.com/weirsql/weir/sources/internal/source"
)

// laneLength is enough letters to keep apart all the files that a source ever reads.
const laneLength = 13

func (s *settings) openPosition(ctx context.Context) (*source.Position[[]mark], []mark, error) {
	position, marks, err := source.OpenPosition(ctx, s.host, source.Positioning[[]mark]{StateDir: s.stateDir, Replays: !s.follow, About: s.path, Rewind: rewind})
	return position, upgrade(marks), err
}

// upgrade completes the marks of format 1. The lanes that it gives are the same each time, so they need not be saved first.
func upgrade(marks []mark) []mark {
	for i := range marks {
		m := &marks[i]
		m.After = cmp.Or(m.After, m.Since)
		if m.Lane == "" && m.Taken != (place{}) {
			m.Lane = strconv.Itoa(i)
		}
	}
	return marks
}

// rewind keeps what is known of where the files are, and takes back how far each was taken.
func rewind(latest, earlier []mark) []mark {
	taken := make(map[string]place, len(earlier))
	for _, m := range upgrade(earlier) {
		taken[m.Lane] = m.Taken
	}
	for i, m := range upgrade(latest) {
		if before := taken[m.Lane]; before != m.Taken {
			latest[i].Taken, latest[i].Done = before, false
		}
	}
	return latest
}

// announceLanes saves the lanes that the batch has begun, each with the bytes that tell its file from any other.
// Without those, a file that took its place during a crash would get its lane, and have its rows passed over as repeats.
func (c *conn) announceLanes() error {
	if !c.hasNewLanes {
		return nil
	}
	c.saved, c.hasNewLanes = c.marks(), false
	return c.position.Announce(c.saved)
}

// positionOf returns the position of a file's row. Its first row gives the file a lane.
func (c *conn) positionOf(f *file, row place) stream.Position {
	if f.Lane == "" {
		f.Lane, c.hasNewLanes = rand.Text()[:laneLength], true
	}
	if !f.origin.Known() {
		f.origin = c.position.At(f.Lane, stream.Offset{})
		f.origin.Partition = c.partitionOf(f)
	}
	position := f.origin
	position.Offset = stream.Offset{Major: uint64(row.Line), Minor: uint64(row.Rows)}
	return position
}

func (c *conn) marks() []mark {
	marks := make([]mark, len(c.files))
	for i, f := range c.files {
		marks[i] = f.saved()
	}
	return marks
}

func (c *conn) Commit(_ context.Context, n int) error {
	for _, taken := range c.batch[:n] {
		taken.file.Taken = taken.at
	}
	marks := c.marks()
	if slices.Equal(marks, c.saved) {
		return nil
	}
	c.saved = marks
	return c.position.Save(marks)
}
