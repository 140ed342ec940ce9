// Package sparkplug turns Sparkplug B messages into rows, and keeps what each needs of those before it.
package sparkplug

import (
	"encoding/binary"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/weirsql/weir/components/streamdecode/internal/payload"
	"github.com/weirsql/weir/internal/statedir"
	"github.com/weirsql/weir/internal/stream"
)

// ErrFull is the error for a birth that does not fit in the [Limits].
var ErrFull = errors.New("there is no room for the birth")

// Limits bound what a decoder keeps. A key is an edge node or a device.
type Limits struct {
	Keys  int
	Bytes int64
}

// Decoded is what a message held.
type Decoded struct {
	// Rows is an array, which may be empty.
	Rows payload.Value
	// Unresolved counts the metrics whose name or type is unknown, and Cause describes the first.
	Unresolved int
	Cause      error
}

// Decoder reads the messages of any number of edge nodes, each of which must come in order.
// The zero Decoder is ready, and keeps its state in memory. It is safe for concurrent use.
type Decoder struct {
	mu      sync.Mutex
	history history
	store   store
	isOpen  bool
}

// Open says where the state is kept: in a folder or, if that is empty, in memory. The first call that succeeds
// reads the folder, and a later one with another folder moves the state there. A [*statedir.SetAsideError] is a success.
func (d *Decoder) Open(disk statedir.Disk, folder string) (err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.isOpen && folder == d.store.folder {
		return nil
	}
	d.store.close()
	d.store.disk, d.store.folder, d.store.isBehind = disk, folder, d.isOpen
	if !d.isOpen && folder != "" {
		err = d.store.open(func(c change) { d.history.add(step{c, d.history.current.view(&c)}) })
	}
	if err != nil {
		d.history = history{} // a part of the file could hold births that the rest replaces
	}
	d.isOpen = err == nil || statedir.IsSetAside(err)
	return err
}

// Save stores what Decode has learnt. Call it before the rows go on. After an error, the next call tries again.
func (d *Decoder) Save() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.store.save(&d.history)
}

// Close releases the folder. The decoder stays usable, and the next Save that has something to store takes the folder again.
func (d *Decoder) Close() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.store.close()
}

// Decode returns the rows of a message that was received at now. One that comes again with the same position gives the same rows.
func (d *Decoder) Decode(m *stream.Message, limits Limits, now time.Time) (Decoded, error) {
	text, _ := m.Meta(stream.KeyTopic)
	from, err := parseTopic(strings.Clone(text))
	if err != nil {
		return Decoded{}, err
	}
	if from.kind == fromHost {
		return Decoded{Rows: payload.Value("[]")}, nil
	}
	c := change{id: identify(m, text), topic: from}
	d.mu.Lock()
	defer d.mu.Unlock()
	decoded, err := d.decode(c, m.Data, limits, now)
	if err != nil && from.kind.isBirth() {
		d.forget(c)
	}
	if errors.Is(err, ErrFull) {
		err = fmt.Errorf("%w within maxKeys (%d) and maxStateBytes (%d)", err, limits.Keys, limits.Bytes)
	}
	return decoded, err
}

func (d *Decoder) decode(c change, content []byte, limits Limits, now time.Time) (Decoded, error) {
	m, err := openMessage(content)
	if err == nil && (c.kind == nodeBirth || c.kind == nodeDeath) {
		c.bdSeq, err = m.bdSeq()
	}
	if err != nil {
		return Decoded{}, err
	}
	c.seq, c.time = m.seq, m.time
	if c.kind == nodeDeath { // it is the edge node's will, so any time in it is that of connecting
		c.time = some(uint64(now.UnixMilli()))
	}
	if c.kind.isBirth() {
		c.birth = new(birth)
	}
	s := step{c, d.history.current.view(&c)}
	first := d.history.recall(c.id)
	if first != nil {
		s.view, s.time = first.view, first.time
	}
	r := rows{step: &s, roomForBirth: limits.Bytes}
	written, err := r.write(&m)
	if err == nil && first == nil {
		err = d.learn(s, limits)
	}
	if err != nil {
		return Decoded{}, err
	}
	return Decoded{written, r.unresolved, r.firstUnresolved}, nil
}

// learn refuses only a birth. Without room for its edge node, data is still read, but its sequence is not followed.
func (d *Decoder) learn(s step, limits Limits) error {
	growth := d.history.current.growth(&s.change)
	after := d.history.current.used.plus(growth)
	isFull := growth.entries > 0 && after.entries > limits.Keys || growth.bytes > 0 && after.bytes > limits.Bytes
	switch {
	case isFull && s.kind.isBirth():
		return ErrFull
	case isFull:
		return nil
	case s.kind.isBirth():
		s.birth.index()
	}
	d.add(s)
	return nil
}

func (d *Decoder) add(s step) {
	d.history.add(s)
	d.store.pending = append(d.store.pending, s.change)
}

// forget ends the sender's former birth when its new one is rejected, since the aliases may now mean other metrics.
func (d *Decoder) forget(rejected change) {
	death := change{topic: rejected.topic}
	death.kind = deviceDeath
	if rejected.kind == nodeBirth {
		death.kind = nodeDeath
	}
	if rejected.id != 0 {
		death.id = ^rejected.id // its own, so that the birth is not taken for one that was learnt
	}
	if d.history.recall(death.id) == nil {
		d.add(step{change: death})
	}
}

// identify returns a change's id. It is stored, so it must not change.
func identify(m *stream.Message, topic string) uint64 {
	if !m.Position.Known() {
		return 0
	}
	var place [24]byte
	binary.LittleEndian.PutUint64(place[:], m.Position.Offset.Major)
	binary.LittleEndian.PutUint64(place[8:], m.Position.Offset.Minor)
	binary.LittleEndian.PutUint64(place[16:], m.Position.Part)
	var hash xxhash.Digest
	hash.Reset()
	_, _ = hash.Write(place[:]) // a hash takes all that it is given
	_, _ = hash.WriteString(topic)
	_, _ = hash.Write(m.Data)
	return hash.Sum64()
}
