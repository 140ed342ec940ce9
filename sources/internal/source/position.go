package source

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"iter"
	"maps"

	"github.com/weirsql/weir/internal/stream"
)

// Positioning says how a source keeps its position, a small T that is stored as JSON.
type Positioning[T any] struct {
	// StateDir is the endpoint's key. Replays is for a source that starts again in each run unless it has one, or its chain has a place for data.
	StateDir string
	Replays  bool
	// About says what it is a position in, and must hold no secret.
	About string
	// Rewind returns the position from which to read again all that came after earlier, which may be T's zero value.
	// Each message must then get the origin and the offset that it had. It is nil for a source that cannot go back.
	Rewind func(latest, earlier T) T
}

// Position keeps how far a source has read. Its methods must be called one at a time, and never while a batch is being delivered.
//
// A node's own state says which messages it has had, so the position need only never be ahead of that. When a node
// comes back with less than it had, after a crash with the durability checkpoint or a hole in its log, the position goes back too.
type Position[T any] struct {
	*positionState
	latest T
}

// positionState is the part of a position that outlasts a connection. It is ahead of the file while the disk refuses it.
type positionState struct {
	storedPosition
	host    *Host
	history history
	// jobs are those of the nodes, which can be asked what they saved even when their chain is gone.
	jobs map[string]*stream.Job
	// sending is set from the start of a batch until the next save.
	sending bool

	file    *positionFile // nil in memory, and between connections
	rewinds bool
}

// OpenPosition is for Connect. It returns the position to go on from, which is T's zero value at first.
// With no folder the position lasts as long as the endpoint.
// A file that is about something else, or is damaged, is set aside and reported.
func OpenPosition[T any](ctx context.Context, host *Host, how Positioning[T]) (*Position[T], T, error) {
	var none T
	file, stored, err := openPositionFile(ctx, host, how)
	if err != nil {
		return nil, none, err
	}
	s := host.position
	if s == nil || s.about != how.About || file != nil && s.id != stored.id {
		if stored.id == "" {
			stored = newStoredPosition(how.About, rand.Text())
		}
		s = &positionState{storedPosition: stored, host: host, jobs: map[string]*stream.Job{}}
	}
	s.file, s.rewinds = file, file != nil && how.Rewind != nil
	host.position = s
	p := &Position[T]{positionState: s}
	if err := p.resume(how.Rewind); err != nil {
		s.release()
		return nil, none, err
	}
	return p, p.latest, nil
}

func decode[T any](text json.RawMessage) (at T, err error) {
	if text != nil {
		err = json.Unmarshal(text, &at)
	}
	return at, err
}

// resume goes back to the earliest anchor of the nodes that have lost something.
func (p *Position[T]) resume(rewind func(latest, earlier T) T) (err error) {
	p.latest, err = decode[T](p.position)
	if err != nil {
		return err
	}
	if err := p.checkNodesAreLoaded(); err != nil {
		return err
	}
	back, isLost := p.anchorOfLost()
	if isLost {
		earlier, err := decode[T](back.Position)
		if err != nil {
			return err
		}
		p.latest = rewind(p.latest, earlier)
		text, err := json.Marshal(p.latest)
		if err != nil {
			return err
		}
		p.setPosition(text)
		p.goBackTo(back)
	}
	p.followNodes(p.history.isEmpty())
	return p.write(false)
}

// At returns the position of a message. lane names the file, partition or stream whose messages are in order of their offsets.
// A lane whose offsets start again needs a new name, which must be announced before its first message is added to a batch.
func (p *Position[T]) At(lane string, offset stream.Offset) stream.Position {
	return stream.Position{Origin: stream.OriginOf(p.id).Via(stream.StepOf(lane)), Offset: offset, Rewinds: p.rewinds}
}

// NewLane returns a name that no other lane has had.
func NewLane() string { return rand.Text()[:13] }

// Save is for Commit, when the chain has taken all before the position. It writes nothing if nothing has changed.
func (p *Position[T]) Save(at T) error { return p.save(at, false) }

// Announce is Save for a position that gives a lane a new name. It returns once the disk has it.
func (p *Position[T]) Announce(at T) error { return p.save(at, true) }

func (p *Position[T]) save(at T, sync bool) error {
	text, err := json.Marshal(at)
	if err != nil {
		return err
	}
	if p.sending {
		p.anchorNewNodes()
	}
	p.latest = at
	p.setPosition(text)
	p.followNodes(p.sending)
	p.sending = false
	return p.write(sync)
}

// Settled returns the position before which the source's server may forget everything. That is the last
// that was saved, unless a node that keeps no log has taken messages since its checkpoint: then it is
// the last that the checkpoint covers, and lags is set. Call Save first, even if the position has not moved.
func (p *Position[T]) Settled() (at T, lags bool, err error) {
	return p.earliest(func(_ string, n node) bool { return n.Unlogged })
}

// Earliest returns the earliest position that Rewind may yet be given.
func (p *Position[T]) Earliest() (T, error) {
	at, _, err := p.earliest(func(string, node) bool { return true })
	return at, err
}

func (p *Position[T]) earliest(among func(string, node) bool) (at T, lags bool, err error) {
	a, found := p.earliestAnchor(among)
	if !found || a.Number == p.history.last {
		return p.latest, false, nil
	}
	at, err = decode[T](a.Position)
	return at, true, err
}

// Notes yields what the source keeps beside its position: bytes, by key, that are too many to be written with each save.
// A change of them is stored together with the next save, or not at all. They are not rewound, and must not be written to.
func (p *Position[T]) Notes() iter.Seq2[string, []byte] { return maps.All(p.notes) }

// AddToNote appends to a note, which it makes if need be, and returns the whole of it.
func (p *Position[T]) AddToNote(key string, more []byte) []byte {
	p.changeNote(noteChange{Key: key, Add: more, Size: len(more)})
	return p.notes[key]
}

// RemoveNote forgets a note, if there is one.
func (p *Position[T]) RemoveNote(key string) { p.changeNote(noteChange{Key: key, Remove: true}) }

// Close releases the folder.
func (p *Position[T]) Close() error {
	defer p.release()
	p.followNodes(false)
	p.noteSent()
	return p.write(true)
}

func (s *positionState) write(sync bool) error {
	if s.file == nil {
		s.markWritten()
		return nil
	}
	if err := s.file.write(&s.storedPosition, sync); err != nil {
		return fmt.Errorf("the position cannot be saved: %w", err)
	}
	return nil
}

func (s *positionState) release() {
	if s.file != nil {
		s.file.close()
		s.file = nil
	}
}
