package source

import (
	"context"
	"encoding/json"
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
		var record positionRecord
		err := json.Unmarshal(text, &record)
		if err == nil {
			err = stored.apply(&record)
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
	text, err := json.Marshal(r)
	if err != nil {
		return err
	}
	err = f.ledger.Append(journal.Bytes(text), sync)
	f.unsynced = !sync || err != nil
	return err
}

func (f *positionFile) rewrite(r positionRecord) error {
	text, err := json.Marshal(r)
	if err != nil {
		return err
	}
	if err := f.ledger.Rewrite(slices.Values([]journal.Record{journal.Bytes(text)})); err != nil {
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
