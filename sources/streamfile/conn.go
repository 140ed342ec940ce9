package streamfile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/weirsql/weir/internal/rowfile"
	"github.com/weirsql/weir/internal/sleep"
	"github.com/weirsql/weir/sources/internal/source"
)

const (
	// maxOpen bounds descriptors and buffers. A file that was closed is parsed from its start when it next grows.
	maxOpen = 64
	// rotationGrace is how long a writer may be silent and still add to a file that was rotated.
	rotationGrace = 30 * time.Second
	// fragmentPatience is how long half a row waits before the log says so.
	fragmentPatience = 10 * time.Second
)

// conn reads in rounds: it looks at the folder, then reads each file as far as it went at that moment.
type conn struct {
	*settings
	position *source.Position[[]mark]
	saved    []mark
	// hasNewLanes is set while a file has a lane that the position lacks.
	hasNewLanes bool

	pacer *pacer
	memory

	dir      string
	files    []*file
	opened   []*file // may hold some that have been closed since
	lookedAt time.Time
	round    []*file
	reading  *file // the first of the round, once its cursor is ready
	// unsettled says that files moved under this round, and unreadable why one was passed over.
	unsettled  bool
	unreadable error

	waiting *delivery // read, but not yet due
	batch   []delivery
	data    []byte
}

func (s *settings) Connect(ctx context.Context, _ []string) (source.Conn, error) {
	position, marks, err := s.openPosition(ctx)
	if err != nil {
		return nil, err
	}
	return s.resume(position, marks)
}

// resume takes the first look, from the marks of the last connection.
func (s *settings) resume(position *source.Position[[]mark], marks []mark) (source.Conn, error) {
	c := &conn{settings: s, position: position, saved: marks, pacer: s.pace.start()}
	for _, m := range marks {
		c.files = append(c.files, fileOf(m))
	}
	if err := c.startRound(); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	if len(c.files) == 0 && !c.follow && !c.unsettled {
		c.host.Warnf("%s has no files to read", c.path)
	}
	return c, nil
}

func (c *conn) startRound() error {
	folder := c.look()
	c.dir, c.lookedAt, c.unreadable = folder.dir, time.Now(), nil
	files, err := folder.update(c.files, &c.memory)
	c.unsettled = errors.Is(err, errMoving)
	if c.unsettled {
		return nil
	}
	if err != nil {
		return err
	}
	c.files = files[:0]
	for _, f := range files {
		quiet := time.Since(f.changedAt)
		switch {
		case f.rest != givenUp && (f.rest == unknown || f.info.Size() > f.Read.Bytes || f.rest == fragment && c.isWhole(f)):
			c.round = append(c.round, f)
		case f.rest == cutOff && quiet >= fragmentPatience && !f.warned:
			f.warned = true
			c.host.Note("compressed files that are cut off", fmt.Errorf("%s ends too soon, after line %d", f.name(), f.sent.Line))
		case f.rotated() && quiet >= rotationGrace:
			f.close() // if it is gone, the next look finds its compressed form or drops it
		case f.rest == fragment && quiet >= fragmentPatience && !f.warned && c.closeAfter == 0:
			f.warned = true
			c.host.Note("files with text that waits", fmt.Errorf(
				"what follows line %d of %s is not yet a row; if files end with no line end, set closeAfter", f.sent.Line, f.name()))
		}
		c.files = append(c.files, f)
	}
	return nil
}

// isWhole reports whether a file's last line counts even with no line end.
func (c *conn) isWhole(f *file) bool {
	quiet := time.Since(f.changedAt)
	return !c.follow || f.succeeded || f.isClosedArchive() ||
		f.rotated() && quiet >= rotationGrace || c.closeAfter > 0 && quiet >= c.closeAfter
}

func (c *conn) Read(ctx context.Context, batch *source.Batch) error {
	ending := c.fill(ctx, batch)
	if err := c.announceLanes(); err != nil {
		*batch = source.Batch{} // the next connection reads these rows again
		return err
	}
	return ending
}

func (c *conn) fill(ctx context.Context, batch *source.Batch) error {
	c.batch, c.data = c.batch[:0], c.data[:0]
	if cap(c.data) > 2*source.MaxBatchBytes {
		c.data = nil
	}
	if len(c.round) == 0 && (c.follow || c.unsettled) {
		if err := sleep.Until(ctx, c.lookedAt.Add(c.poll)); err != nil {
			return err
		}
		if err := c.startRound(); err != nil {
			return err
		}
	}
	for len(c.round) > 0 {
		if batch.Full() {
			return nil
		}
		next, ok, err := c.nextDelivery(ctx, c.round[0])
		if err != nil {
			return err
		} else if !ok {
			c.round = c.round[1:]
			continue
		}
		if !next.due.IsZero() && time.Until(next.due) > 0 {
			if batch.Len() > 0 {
				early := next
				c.waiting = &early
				return nil
			}
			if pause := time.Until(next.due); c.pace.speed != 0 && pause > time.Minute {
				c.host.Note("long pauses", fmt.Errorf("line %d of %s is due in %s", next.at.Line, next.file.name(), pause.Round(time.Second)))
			}
			if err := sleep.Until(ctx, next.due); err != nil {
				return err
			}
		}
		c.add(batch, next)
	}
	switch {
	case c.unreadable != nil && (!c.follow || len(c.files) == 1):
		return c.unreadable
	case c.unreadable != nil:
		c.host.Note("files that cannot be read", c.unreadable)
	case !c.follow && !c.unsettled:
		return source.ErrFinished
	}
	return nil
}

// openCursor readies a file for this round.
func (c *conn) openCursor(f *file) error {
	if f.cursor == nil {
		if f.evicted && f.Read.Bytes > source.MaxBatchBytes {
			c.host.Note("files that were parsed again", fmt.Errorf("%s had been closed, since only %d stay open; give each endpoint fewer files that grow", f.name(), maxOpen))
		}
		c.makeRoom()
		handle, err := c.open(pathIn(c.dir, f.name()), f.ID)
		if err != nil {
			return err
		}
		// With no rows to tell it by, a later form that has got its name and its id would pass for it.
		if info, err := handle.Stat(); err == nil && f.rowless() && f.rotated() && !sameState(info, f.info) {
			return errors.Join(errMoving, handle.Close())
		}
		layout := c.layoutOf(f)
		layout.Note = func(text string) {
			if !f.sent.after(f.cursor.at) {
				c.host.Warnf("%s: %s", f.name(), text)
			}
		}
		f.cursor = newCursor(handle, f.name(), layout, &c.sums)
		c.opened = append(c.opened, f)
	}
	// The file may have been truncated since the look. The cursor checks only what it has read itself.
	if f.cursor.read != f.Read {
		if same, err := c.sums.starts(f.cursor.handle, f.Read); !same {
			f.info = nil
			f.close()
			return cmp.Or(err, errMoving)
		}
	}
	f.cursor.limit, f.cursor.final = f.info.Size(), c.isWhole(f)
	f.rest, f.warned = unknown, false
	return nil
}

func (s *settings) layoutOf(f *file) rowfile.Options {
	layout := s.layout
	layout.Name = unpackedName(f.Name)
	return layout
}

// makeRoom closes the file that has been quiet the longest.
func (c *conn) makeRoom() {
	c.opened = slices.DeleteFunc(c.opened, func(f *file) bool { return f.cursor == nil })
	if len(c.opened) >= maxOpen {
		quietest := slices.MinFunc(c.opened, func(a, b *file) int { return a.changedAt.Compare(b.changedAt) })
		quietest.close()
		quietest.evicted = true
	}
}

func (c *conn) Close() error {
	for _, f := range c.files {
		f.close()
	}
	return c.position.Close()
}
