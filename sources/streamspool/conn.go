package streamspool

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"time"

	"github.com/weirsql/weir/internal/sleep"
	"github.com/weirsql/weir/internal/stream"
	"github.com/weirsql/weir/sources/internal/source"
)

// mark is how far the chain has taken the file that is being read. Each that is done is a note of the position: its version, by its name.
type mark struct {
	Name    string `json:"name,omitempty"`
	Version string `json:"version,omitempty"`
	// Lane is new for each reading of a file, so that its rows count again.
	Lane  string `json:"lane,omitempty"`
	Taken uint64 `json:"taken,omitempty"`
}

// conn reads in rounds: it looks at the path, then reads each file that is due.
type conn struct {
	*spool
	position *source.Position[mark]
	at       mark

	lookedAt time.Time
	// seen has the versions at the last look, by name.
	seen  map[string]string
	round []file
	// reading is nil between files. read counts its messages, and isRead is set once there are no more.
	reading *content
	read    uint64
	isRead  bool
	sentAt  time.Time
}

func (s *spool) Connect(ctx context.Context, _ []string) (source.Conn, error) {
	position, at, err := source.OpenPosition(ctx, s.host, source.Positioning[mark]{Replays: s.Mode == once, About: s.path.String()})
	if err != nil {
		return nil, err
	}
	c := &conn{spool: s, position: position, at: at}
	if err := c.look(); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

// look starts a round, with the file that was being read first.
func (c *conn) look() error {
	files, err := c.list()
	if err != nil {
		return err
	}
	done, seen := maps.Collect(c.position.Notes()), make(map[string]string, len(files))
	for _, f := range files {
		version := f.version()
		seen[f.name()] = version
		switch {
		case f.name() == c.at.Name && version == c.at.Version:
			c.round = append([]file{f}, c.round...)
		case string(done[f.name()]) == version: // a crash or a fault has kept it from being disposed of
			c.tidy(f)
		case string(done[f.name()]) == brokenMark+version:
		case c.Mode != watch || c.hasSettled(f):
			c.round = append(c.round, f)
		}
	}
	for name := range done {
		if seen[name] == "" {
			c.position.RemoveNote(name)
		}
	}
	c.lookedAt, c.seen = time.Now(), seen
	return nil
}

// hasSettled also takes a file from a clock that is ahead, once two looks have found it the same.
func (c *conn) hasSettled(f file) bool {
	age := time.Since(f.info.ModTime())
	return age >= settle || age < -settle && c.seen[f.name()] == f.version()
}

func (c *conn) Read(ctx context.Context, batch *source.Batch) error {
	if c.reading == nil {
		if err := c.begin(ctx); err != nil || c.reading == nil {
			return err
		}
	}
	for !batch.Full() && ctx.Err() == nil {
		m, err := c.reading.next()
		c.isRead = errors.Is(err, io.EOF)
		if c.isRead {
			return nil
		}
		if err != nil {
			return fmt.Errorf("%s: %w", c.reading.name(), err)
		}
		c.read++
		if c.read <= c.at.Taken {
			continue
		}
		if c.pause > 0 {
			if err := sleep.Until(ctx, c.sentAt.Add(c.pause)); err != nil {
				return err
			}
			c.sentAt = time.Now()
		}
		m.Data, m.Position = bytes.Clone(m.Data), c.position.At(c.at.Lane, stream.Offset{Major: c.read})
		batch.Add(m)
		if c.pause > 0 {
			return nil
		}
	}
	return ctx.Err()
}

// begin opens the next file, if there is one. After a round it waits, and looks again.
func (c *conn) begin(ctx context.Context) (err error) {
	if len(c.round) == 0 {
		if c.Mode == once {
			return source.ErrFinished
		}
		if err := sleep.Until(ctx, c.lookedAt.Add(c.interval)); err != nil {
			return err
		}
		return c.look()
	}
	f := c.round[0]
	c.round = c.round[1:]
	if c.Mode != once && !f.isUnchanged() {
		return nil // the next look has it
	}
	reading, err := c.open(f)
	if err != nil && len(c.seen) > 1 { // it must not hold up the others
		c.host.Note("files that cannot be read", err)
		return nil
	}
	if err != nil {
		return err
	}
	c.reading, c.read, c.isRead = reading, 0, false
	if f.name() == c.at.Name && f.version() == c.at.Version {
		return nil
	}
	c.at = mark{Name: f.name(), Version: f.version(), Lane: source.NewLane()}
	return c.position.Announce(c.at)
}

// brokenMark stands before the version of a file of which a part could not be parsed. Such a one is never disposed of.
const brokenMark = "broken "

func (c *conn) Commit(_ context.Context, n int) error {
	c.at.Taken += uint64(n)
	if c.reading == nil || !c.isRead || c.at.Taken < c.read {
		return c.position.Save(c.at)
	}
	done, note := c.reading, c.reading.version()
	done.close()
	c.reading, c.at = nil, mark{}
	if done.isBroken {
		note = brokenMark + note
	}
	c.position.RemoveNote(done.name())
	if c.Mode != repeat || c.AfterRead != "" {
		c.position.AddToNote(done.name(), []byte(note))
	}
	if err := c.position.Save(c.at); err != nil {
		return err
	}
	if !done.isBroken {
		c.tidy(done.file)
	}
	return nil
}

// tidy disposes of a file that has been taken, and then forgets it, so that a copy with the same size and time counts as new.
func (c *conn) tidy(f file) {
	if err := c.dispose(f); err != nil {
		c.host.Note("files that cannot be deleted or moved", err)
	} else if c.AfterRead != "" {
		c.position.RemoveNote(f.name())
	}
}

func (c *conn) Close() error {
	if c.reading != nil {
		c.reading.close()
	}
	return c.position.Close()
}
