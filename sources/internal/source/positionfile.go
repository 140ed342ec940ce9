package source

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/weirsql/weir/internal/statedir"
	"github.com/weirsql/weir/internal/stream/journal"
)

const positionFileName = "position"

// positionFile is a position on the disk, in a folder that is locked until close.
type positionFile struct {
	dir    *statedir.Dir
	ledger *journal.Ledger
	// unsynced is set while a power cut could take back a record.
	unsynced bool
}

// openPositionFile returns no file for a source that stays in memory, and a position with no id if the folder has none that can be used.
func openPositionFile[T any](ctx context.Context, host *Host, how Positioning[T]) (*positionFile, storedPosition, error) {
	if how.StateDir == "" && how.Replays && !host.hasPlaceForData() {
		return nil, storedPosition{}, nil
	}
	dir, err := host.OpenFolder(ctx, how.StateDir)
	if err != nil || dir == nil {
		return nil, storedPosition{}, err
	}
	f := &positionFile{dir: dir}
	stored, err := f.read(func(stored *storedPosition) error {
		if stored.about != how.About {
			return fmt.Errorf("it is a position in %s, not in %s", stored.about, how.About)
		}
		_, err := decode[T](stored.position)
		return err
	})
	if statedir.IsSetAside(err) {
		host.Warnf("%v; the source starts afresh", err)
		return f, storedPosition{}, nil
	}
	if err != nil {
		f.close()
		return nil, storedPosition{}, fmt.Errorf("stateDir: %w", err)
	}
	return f, stored, nil
}

// read sets a file aside if it is damaged, or check refuses what it holds.
func (f *positionFile) read(check func(*storedPosition) error) (stored storedPosition, err error) {
	f.ledger, err = journal.ReadLedger(f.dir, positionFileName, func(text []byte) error {
		record, err := decodeRecord(text)
		if err == nil {
			err = stored.apply(record)
		}
		if err != nil {
			return fmt.Errorf("it is damaged: %w", err)
		}
		return nil
	})
	if err != nil {
		return stored, err
	}
	if stored.id == "" {
		return readFormat1(f.dir, check)
	}
	if err := check(&stored); err != nil {
		return stored, f.dir.SetAside(positionFileName, err)
	}
	return stored, nil
}

// write brings the file up to date. With sync it waits until the disk has all of it.
func (f *positionFile) write(s *storedPosition, sync bool) error {
	if s.isWritten() && (!sync || !f.unsynced) {
		return nil
	}
	var err error
	if f.ledger.NeedsRewrite() {
		err = f.rewrite(s.whole())
	} else {
		err = f.add(s.changes(), sync)
	}
	if err == nil {
		s.markWritten()
	}
	return err
}

func (f *positionFile) add(r positionRecord, sync bool) error {
	encoded, err := encodeRecord(r)
	if err != nil {
		return err
	}
	err = f.ledger.Append(encoded, sync)
	f.unsynced = !sync || err != nil
	return err
}

func (f *positionFile) rewrite(r positionRecord) error {
	encoded, err := encodeRecord(r)
	if err != nil {
		return err
	}
	if err := f.ledger.Rewrite(slices.Values([]journal.Record{encoded})); err != nil {
		return err
	}
	f.unsynced = false
	_ = f.dir.Remove(format1File) // if there is one, this file is now read in its place
	return nil
}

func (f *positionFile) close() {
	f.ledger.Close()
	_ = f.dir.Close() // the end of the process unlocks it too
}

// encodedRecord is a line of JSON, and then the bytes that it adds to notes. Those can be megabytes, so they are copied only once.
type encodedRecord struct {
	line  []byte
	notes []noteChange
}

func encodeRecord(r positionRecord) (encodedRecord, error) {
	line, err := json.Marshal(r)
	return encodedRecord{append(line, '\n'), r.Notes}, err
}

func (r encodedRecord) AppendTo(b []byte) []byte {
	size := len(r.line)
	for _, change := range r.notes {
		size += change.Size
	}
	b = append(slices.Grow(b, size), r.line...)
	for _, change := range r.notes {
		b = append(b, change.Add...)
	}
	return b
}

func decodeRecord(content []byte) (*positionRecord, error) {
	line, rest, _ := bytes.Cut(content, []byte("\n"))
	r := new(positionRecord)
	if err := json.Unmarshal(line, r); err != nil {
		return nil, err
	}
	for i := range r.Notes {
		change := &r.Notes[i]
		if change.Size < 0 || change.Size > len(rest) {
			return nil, errors.New("a record is shorter than it says")
		}
		change.Add, rest = rest[:change.Size], rest[change.Size:]
	}
	return r, nil
}
