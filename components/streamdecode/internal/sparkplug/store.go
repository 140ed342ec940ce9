package sparkplug

import (
	"slices"

	"github.com/weirsql/weir/internal/statedir"
	"github.com/weirsql/weir/internal/stream/journal"
)

const fileName = "births"

// store keeps a history in a folder.
type store struct {
	disk statedir.Disk
	// folder is empty if the history stays in memory.
	folder string
	// dir and file are nil while the folder is not locked.
	dir  *statedir.Dir
	file *journal.Ledger

	// pending are the changes since the last save. isBehind is set if the file lacks earlier ones too.
	pending  record
	isBehind bool
}

// open locks the folder, and gives visit each stored change. After a [*statedir.SetAsideError] it is open all the same.
func (s *store) open(visit func(change)) error {
	dir, err := statedir.Open(s.disk, s.folder)
	if err != nil {
		return err
	}
	file, err := journal.ReadLedger(dir, fileName, func(stored []byte) error {
		changes, err := parseRecord(stored)
		for _, c := range changes {
			visit(c)
		}
		return err
	})
	if err != nil && !statedir.IsSetAside(err) {
		_ = dir.Close() // the first error says more
		return err
	}
	s.dir, s.file = dir, file
	return err
}

// save writes what the file lacks of h. It waits for the disk after a birth or a death, which change what aliases mean.
func (s *store) save(h *history) error {
	pending := s.pending
	defer clear(pending)
	s.pending = s.pending[:0]
	if s.folder == "" || len(pending) == 0 && !s.isBehind {
		return nil
	}
	wasBehind := s.isBehind
	s.isBehind = true
	if s.dir == nil {
		if err := s.open(func(change) {}); s.dir == nil {
			return err
		}
	}
	var err error
	if wasBehind || s.file.NeedsRewrite() {
		err = s.rewrite(h)
	} else {
		err = s.file.Append(pending, slices.ContainsFunc(pending, func(c change) bool { return c.kind != data }))
	}
	s.isBehind = err != nil
	return err
}

func (s *store) rewrite(h *history) error {
	return s.file.Rewrite(func(yield func(journal.Record) bool) {
		for c := range h.changes {
			if !yield(record{c}) {
				return
			}
		}
	})
}

func (s *store) close() {
	if s.dir == nil {
		return
	}
	s.file.Close()
	_ = s.dir.Close() // the lock ends with the process in any case
	s.dir, s.file = nil, nil
}
