package tables

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"iter"
	"slices"
	"sync/atomic"

	"github.com/weirsql/weir/engine"
)

// whole is a table whose rows are replaced whole.
type whole struct {
	*engine.Table
	name   string
	digest [sha256.Size]byte
	// bytes estimates the memory that its rows take.
	bytes atomic.Int64
}

func (s *Set) newTable(name string) *whole {
	table := &whole{Table: engine.NewTable(name), name: name}
	s.Options, s.whole = append(s.Options, engine.WithTable(table.Table)), append(s.whole, table)
	s.Outlines = append(s.Outlines, Outline{Name: name})
	return table
}

// Guard runs a replacement of rows, at a moment of its own choosing.
type Guard = func(replace func() error) error

// Unguarded runs it at once.
func Unguarded(replace func() error) error { return replace() }

// update does nothing for the rows that the table already has.
func (w *whole) update(rows iter.Seq[engine.Row], guard Guard) error {
	const rowOverhead = 200
	hash, size := sha256.New(), 0
	for row := range rows {
		size += len(row.JSON) + rowOverhead
		hash.Write(binary.AppendUvarint(nil, uint64(len(row.JSON))))
		hash.Write(row.JSON)
	}
	digest := [sha256.Size]byte(hash.Sum(nil))
	if digest == w.digest {
		return nil
	}
	return guard(func() error {
		err := w.Replace(rows)
		if err == nil {
			w.digest = digest
			w.bytes.Store(int64(size))
		}
		return err
	})
}

// Version names the rows that the query joins now, and is empty if no table is replaced whole.
// It and All need the refreshes' Guard to keep them out.
func (s *Set) Version() string {
	if len(s.whole) == 0 {
		return ""
	}
	hash := sha256.New()
	for _, table := range s.whole {
		hash.Write(append(table.digest[:], table.name...))
	}
	return hex.EncodeToString(hash.Sum(nil)[:16])
}

// Bytes estimates the memory that the tables take, or in the case of a cache may come to.
func (s *Set) Bytes() int64 {
	bytes := s.cacheBytes
	for _, table := range s.whole {
		bytes += table.bytes.Load()
	}
	return bytes
}

// All yields those rows, each with its table's name as its stream.
func (s *Set) All(yield func(engine.Row) bool) {
	for _, table := range s.whole {
		for row := range table.Rows() {
			row.Stream = table.name
			if !yield(row) {
				return
			}
		}
	}
}

// Rewind gives the tables rows that All once yielded, until restore is called.
func (s *Set) Rewind(former []engine.Row) (restore func()) {
	var current []iter.Seq[engine.Row]
	for _, table := range s.whole {
		current = append(current, table.Rows())
		// Both sets of rows have passed Replace before, so it cannot fail.
		_ = table.Replace(slices.Values(slices.DeleteFunc(slices.Clone(former), func(row engine.Row) bool { return row.Stream != table.name })))
	}
	return func() {
		for i, table := range s.whole {
			_ = table.Replace(current[i])
		}
	}
}
