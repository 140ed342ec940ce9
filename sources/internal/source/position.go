package source

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/weirsql/weir/internal/statedir"
	"github.com/weirsql/weir/internal/stream"
	"github.com/weirsql/weir/internal/stream/journal"
)

const positionFile = "position"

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

// storedPosition is a record of the position's file. Each is whole but for Anchors, which has only those that have changed.
type storedPosition struct {
	About string `json:"about"`
	// ID tells this position's origins from those of any other.
	ID       string          `json:"id"`
	Position json.RawMessage `json:"position,omitempty"`
	// Open is set until the source has stopped cleanly, since a batch may have been under way.
	Open bool `json:"open,omitempty"`
	// Jobs has how far each node with state had come when it had all before the position.
	Jobs map[string]jobCount `json:"jobs,omitempty"`
	// Anchors has, for each of them, the last position that its checkpoint is known to cover.
	Anchors map[string]anchor `json:"anchors,omitempty"`
}

type jobCount struct {
	Epoch string `json:"epoch"`
	Taken int64  `json:"taken"`
}

// anchor is a position that was saved, with its number among those.
type anchor struct {
	Number   int64           `json:"number"`
	Position json.RawMessage `json:"position,omitempty"`
}

// Position keeps how far a source has read.
//
// A node's own state says which messages it has had, so the position need only never be ahead of that. When a node
// comes back with less than it had, after a crash with the durability checkpoint or a hole in its log, the position goes back too.
type Position[T any] struct {
	host    *Host
	dir     *statedir.Dir // nil in memory
	ledger  *journal.Ledger
	rewinds bool
	last    storedPosition
	history history
	// unwritten are the anchors that the file lacks. behind is set while it lacks anything.
	unwritten map[string]anchor
	behind    bool
	// lost are the nodes that are being given again what they lost, with what they had then.
	lost map[string]jobCount
}

// OpenPosition is for Connect. It returns the position to go on from, which is T's zero value at first.
// With no folder the position lasts as long as the endpoint.
// A file that is about something else, or is damaged, is set aside and reported.
func OpenPosition[T any](ctx context.Context, host *Host, how Positioning[T]) (p *Position[T], at T, err error) {
	p = &Position[T]{host: host, last: host.position, unwritten: map[string]anchor{}}
	if how.StateDir != "" || !how.Replays || host.hasPlaceForData() {
		p.dir, err = host.OpenFolder(ctx, how.StateDir)
		if err != nil {
			return nil, at, err
		}
	}
	if p.dir != nil {
		p.rewinds = how.Rewind != nil
		err = p.load(how.About)
	}
	if p.last.About != how.About || p.last.ID == "" {
		p.last = storedPosition{About: how.About, ID: rand.Text()}
	}
	if err == nil {
		at, err = p.resume(how.Rewind)
	}
	if err != nil {
		p.release()
		return nil, *new(T), err
	}
	return p, at, nil
}

func (p *Position[T]) load(about string) error {
	var stored storedPosition
	anchors := map[string]anchor{}
	ledger, err := journal.ReadLedger(p.dir, positionFile, func(record []byte) error {
		stored = storedPosition{}
		if err := json.Unmarshal(record, &stored); err != nil {
			return fmt.Errorf("it is damaged: %w", err)
		}
		maps.Copy(anchors, stored.Anchors)
		return check[T](&stored, about)
	})
	p.ledger = ledger
	stored.Anchors = anchors
	if err == nil && stored.ID == "" {
		stored, err = readFormat1[T](p.dir, about)
	}
	if statedir.IsSetAside(err) {
		p.host.Warnf("%v; the source starts afresh", err)
		stored, err = storedPosition{}, nil
	}
	if err != nil {
		return fmt.Errorf("stateDir: %w", err)
	}
	// A position that the disk refused is still in memory, and is the later.
	if p.last.ID == "" || p.last.ID != stored.ID {
		p.last = stored
	}
	return nil
}

func check[T any](stored *storedPosition, about string) error {
	if stored.About != about {
		return fmt.Errorf("it is a position in %s, not in %s", stored.About, about)
	}
	_, err := decode[T](stored.Position)
	return err
}

func decode[T any](text json.RawMessage) (at T, err error) {
	if text != nil {
		err = json.Unmarshal(text, &at)
	}
	return at, err
}

// resume goes back to the earliest anchor of the nodes that have lost something, and saves that the position is in use.
func (p *Position[T]) resume(rewind func(latest, earlier T) T) (T, error) {
	at, err := decode[T](p.last.Position)
	if err != nil {
		return at, err
	}
	if p.last.Open {
		p.host.uncertain = MaxBatch
	}
	jobs := p.durableJobs()
	p.lost = maps.Clone(p.last.Jobs)
	maps.DeleteFunc(p.lost, func(name string, had jobCount) bool {
		job, exists := jobs[name]
		return !p.rewinds || !exists || job.Epoch == had.Epoch || job.Recovered >= had.Taken
	})
	if earliest, found := p.earliestAnchor(slices.Collect(maps.Keys(p.lost))); found {
		earlier, err := decode[T](earliest.Position)
		if err != nil {
			return at, err
		}
		at = rewind(at, earlier)
		p.host.uncertain = MaxBatch
	}
	p.history.startAfter(p.last.Anchors)
	p.last.Open, p.behind = true, true
	return at, p.save(at, false)
}

func (p *Position[T]) durableJobs() map[string]stream.Progress {
	if !p.rewinds {
		return nil
	}
	jobs := p.host.Jobs()
	maps.DeleteFunc(jobs, func(_ string, job stream.Progress) bool { return job.Durability == "" })
	return jobs
}

func (p *Position[T]) earliestAnchor(jobs []string) (earliest anchor, found bool) {
	for _, name := range jobs {
		if a, ok := p.last.Anchors[name]; ok && (!found || a.Number < earliest.Number) {
			earliest, found = a, true
		}
	}
	return earliest, found
}

// At returns the position of a message. lane names the file, partition or stream whose messages are in order of their offsets.
// A lane whose offsets start again needs a new name, which must be announced before its first message is added to a batch.
func (p *Position[T]) At(lane string, offset stream.Offset) stream.Position {
	return stream.Position{Origin: stream.OriginOf(p.last.ID).Via(stream.StepOf(lane)), Offset: offset, Rewinds: p.rewinds}
}

// Save is for Commit, when the chain has taken all before the position. It writes nothing if nothing has changed.
func (p *Position[T]) Save(at T) error { return p.save(at, false) }

// Announce is Save for a position that gives a lane a new name. It returns once the disk has it.
func (p *Position[T]) Announce(at T) error { return p.save(at, true) }

func (p *Position[T]) save(at T, sync bool) error {
	text, err := json.Marshal(at)
	if err != nil {
		return err
	}
	moved := !bytes.Equal(text, p.last.Position)
	p.last.Position = text
	if p.rewinds {
		p.followJobs(moved)
	}
	p.host.position = p.last
	p.behind = p.behind || moved || len(p.unwritten) > 0
	if p.dir == nil || !p.behind {
		return nil
	}
	if err := p.write(sync); err != nil {
		return fmt.Errorf("the position cannot be saved: %w", err)
	}
	p.behind = false
	clear(p.unwritten)
	return nil
}

// followJobs notes how far each node has come, and moves the anchors of those that have had a checkpoint.
func (p *Position[T]) followJobs(moved bool) {
	jobs := p.durableJobs()
	if moved || p.history.isEmpty() {
		counts := make(map[string]jobCount, len(jobs))
		for name, job := range jobs {
			counts[name] = jobCount{job.Epoch, job.Taken}
		}
		// A node that is not running may be back, and may have lost something.
		for name, count := range p.last.Jobs {
			if _, runs := counts[name]; !runs && !p.host.fed().complete {
				counts[name] = count
			}
		}
		p.last.Jobs = counts
		p.history.add(p.last.Position, counts)
	}
	anchors := make(map[string]anchor, len(p.last.Jobs))
	for name := range p.last.Jobs {
		a, known := p.last.Anchors[name]
		if job, runs := jobs[name]; runs {
			if later, found := p.history.covered(name, job.Saved, !known); found && (!known || later.Number > a.Number) {
				a, p.unwritten[name] = later, later
			}
		}
		anchors[name] = a
	}
	p.last.Anchors = anchors
	maps.DeleteFunc(p.lost, func(name string, had jobCount) bool { return jobs[name].Taken >= had.Taken })
	if len(p.lost) > 0 {
		p.host.uncertain = 2 * MaxBatch
	}
}

func (p *Position[T]) write(sync bool) error {
	record := p.last
	rewrite := p.ledger.NeedsRewrite()
	if !rewrite {
		record.Anchors = p.unwritten
	}
	text, err := json.Marshal(record)
	if err != nil {
		return err
	}
	if !rewrite {
		return p.ledger.Append(journal.Bytes(text), sync)
	}
	if err := p.ledger.Rewrite(slices.Values([]journal.Record{journal.Bytes(text)})); err != nil {
		return err
	}
	_ = p.dir.Remove(format1File) // if there is one, this file is now read in its place
	return nil
}

// Settled returns the position before which the source's server may forget everything. That is the
// last that was saved, unless a node keeps no log: then it is the last that the node's checkpoint covers.
// lags is set in that case. Call Save first, even if the position has not moved.
func (p *Position[T]) Settled() (at T, lags bool, err error) {
	var unlogged []string
	for name, job := range p.durableJobs() {
		if job.Durability == stream.Checkpointed {
			unlogged = append(unlogged, name)
		}
	}
	earliest, lags := p.earliestAnchor(unlogged)
	if !lags {
		earliest.Position = p.last.Position
	}
	at, err = decode[T](earliest.Position)
	return at, lags, err
}

// Checkpoint has the nodes that keep no log save their state now, so that Settled catches up at the next Save.
func (p *Position[T]) Checkpoint() (err error) {
	for _, b := range p.host.fed().bindings {
		err = errors.Join(err, b.Job.Checkpoint())
	}
	return err
}

// Close releases the folder.
func (p *Position[T]) Close() (err error) {
	p.last.Open = p.host.underWay
	p.host.position = p.last
	if p.dir != nil {
		err = p.write(true)
	}
	p.release()
	return err
}

func (p *Position[T]) release() {
	if p.ledger != nil {
		p.ledger.Close()
	}
	if p.dir != nil {
		_ = p.dir.Close() // the end of the process unlocks it too
	}
}
