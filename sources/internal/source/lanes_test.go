package source_test

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/weirsql/weir/internal/stream"
	"github.com/weirsql/weir/sources/internal/source"
	"github.com/weirsql/weir/sources/internal/sourcetest"
)

const lanesType = "test/lanes"

func init() {
	source.Register(source.Kind[fakeConfig]{
		Type: lanesType, Label: "Lanes", Defaults: func() fakeConfig { return fakeConfig{} },
		Prepare: func(c fakeConfig, host *source.Host) (source.Source, error) {
			l, _ := servers.Load(c.Server)
			return &lanesReader{lanes: l.(*lanes), host: host}, nil
		},
	})
}

// counts has the number of rows that are taken from each lane.
type counts = map[string]int

// lanes is a server that forgets nothing. A batch is all that the first lane with unread rows has.
type lanes struct {
	name string

	mu   sync.Mutex
	rows map[string][]string
	// The rest is what its reader last saw.
	settled counts
	notes   map[string]string
	resumed []counts
}

func newLanes(t *testing.T) *lanes {
	t.Helper()
	l := &lanes{name: t.Name(), rows: map[string][]string{}}
	servers.Store(l.name, l)
	return l
}

func (l *lanes) setup(dataDir, durability string) sourcetest.Setup {
	return sourcetest.Setup{Type: lanesType, Keys: keys{"server": l.name, "maxReconnectInterval": "50ms"}}.Counting(dataDir, durability)
}

func (l *lanes) add(lane string, from, to int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.rows[lane] = append(l.rows[lane], numbered(from, to)...)
}

func (l *lanes) lastSettled() counts {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.settled
}

type lanesReader struct {
	*lanes
	host     *source.Host
	position *source.Position[counts]
	at       counts
	lane     string
}

func (r *lanesReader) Connect(ctx context.Context, _ []string) (source.Conn, error) {
	position, at, err := source.OpenPosition(ctx, r.host, source.Positioning[counts]{About: "lanes", Rewind: func(_, earlier counts) counts { return earlier }})
	if err != nil {
		return nil, err
	}
	r.position, r.at = position, counts{}
	maps.Copy(r.at, at)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.resumed, r.notes = append(r.resumed, maps.Clone(r.at)), map[string]string{}
	for key, note := range position.Notes() {
		r.notes[key] = string(note)
	}
	return r, nil
}

func (r *lanesReader) Read(ctx context.Context, batch *source.Batch) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(time.Millisecond):
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, r.lane = range slices.Sorted(maps.Keys(r.rows)) {
		for i := r.at[r.lane]; i < len(r.rows[r.lane]) && !batch.Full(); i++ {
			batch.Add(source.Message{Data: []byte(r.rows[r.lane][i]), Position: r.position.At(r.lane, stream.Offset{Major: uint64(i)})})
		}
		if batch.Len() > 0 {
			break
		}
	}
	return nil
}

// Commit notes the size of each batch under its lane, and keeps the note of no other lane.
func (r *lanesReader) Commit(_ context.Context, n int) error {
	if n > 0 {
		for lane := range r.at {
			if lane != r.lane {
				r.position.RemoveNote(lane)
			}
		}
		r.at[r.lane] += n
		r.position.AddToNote(r.lane, fmt.Append(nil, n, ";"))
	}
	return r.settle()
}

func (r *lanesReader) settle() error {
	if err := r.position.Save(r.at); err != nil {
		return err
	}
	settled, _, err := r.position.Settled()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.settled = maps.Clone(settled)
	return err
}

func (r *lanesReader) Close() error {
	defer r.position.Close()
	return r.settle()
}
