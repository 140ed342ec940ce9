package streamfile

import (
	"context"
	"crypto/rand"
	"slices"

	"github.com/weirsql/weir/internal/stream"
	"github.com/weirsql/weir/sources/internal/source"
)

// laneLength is enough letters to keep apart all the files that a source ever reads.
const laneLength = 13

func (s *settings) openPosition(ctx context.Context) (*source.Position[[]mark], []mark, error) {
	return source.OpenPosition(ctx, s.host, source.Positioning[[]mark]{StateDir: s.stateDir, Replays: !s.follow, About: s.path, Rewind: rewind})
}

// rewind keeps what is known of where the files are, and takes back how far each was taken.
func rewind(latest, earlier []mark) []mark {
	type identity struct {
		lane, name string
		since      int64
	}
	taken := make(map[identity]place, len(earlier))
	for _, m := range earlier {
		taken[identity{m.Lane, m.Name, m.Since}] = m.Taken
	}
	for i := range latest {
		m := &latest[i]
		before, found := taken[identity{m.Lane, m.Name, m.Since}]
		if !found {
			before = taken[identity{"", m.Name, m.Since}] // a position of format 1 has no lanes
		}
		if before != m.Taken {
			m.Taken, m.Done = before, false
		}
	}
	return latest
}

// nameLanes gives each new file a lane, and saves those before any of their rows is sent.
func (c *conn) nameLanes() error {
	named := false
	for _, f := range c.files {
		if f.Lane == "" {
			f.Lane, named = rand.Text()[:laneLength], true
		}
	}
	if !named {
		return nil
	}
	c.saved = c.marks()
	return c.position.Announce(c.saved)
}

// positionOf returns the position of a file's row.
func (c *conn) positionOf(f *file, row place) stream.Position {
	if !f.origin.Known() {
		f.origin = c.position.At(f.Lane, stream.Offset{})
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
