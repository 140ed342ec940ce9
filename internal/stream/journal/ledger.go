package journal

import (
	"errors"
	"io"
	"iter"
	"os"

	"github.com/weirsql/weir/internal/statedir"
)

// Ledger is one file of small records, which is added to often and now and then written afresh.
// It is not safe for concurrent use.
type Ledger struct {
	dir  *statedir.Dir
	name string
	file *appender // nil until the first Rewrite
	// fresh is its size after that.
	fresh int64
}

// ReadLedger gives visit each record in order, up to any damage. A file that cannot be
// used at all, or for which visit fails, is set aside; the error is then a [*statedir.SetAsideError], and the ledger is usable.
func ReadLedger(dir *statedir.Dir, name string, visit func(record []byte) error) (*Ledger, error) {
	_, err := dir.Load(name, func(file io.Reader) error {
		f, err := readMagic(file, ledgerMagic)
		for first := true; err == nil; first = false {
			var record []byte
			record, err = f.next()
			if errors.Is(err, io.EOF) || errors.Is(err, errBadFrame) && !first {
				return nil
			}
			if err == nil {
				err = visit(record)
			}
		}
		return err
	})
	return &Ledger{dir: dir, name: name}, err
}

// NeedsRewrite reports whether Rewrite must come before the next Append: at first, and when the file has grown well past its content.
func (l *Ledger) NeedsRewrite() bool {
	const leastBytes = 1 << 20
	return l.file == nil || l.file.size > max(leastBytes, 4*l.fresh)
}

// Append adds a record. With sync it waits until the disk has it.
func (l *Ledger) Append(r Record, sync bool) error { return l.file.append(r, sync) }

// Rewrite replaces the file with these records, whole or not at all, and waits until the disk has them.
func (l *Ledger) Rewrite(records iter.Seq[Record]) error {
	err := l.dir.Replace(l.name, func(w io.Writer) error {
		buffer := fileStart(ledgerMagic)
		for r := range records {
			if _, err := w.Write(buffer); err != nil {
				return err
			}
			buffer = appendFrame(buffer[:0], r)
		}
		_, err := w.Write(buffer)
		return err
	})
	if err != nil {
		return err
	}
	l.Close()
	file, err := l.dir.OpenFile(l.name, os.O_WRONLY)
	if err != nil {
		return err
	}
	l.fresh, _ = l.dir.Size(l.name)
	l.file = &appender{dir: l.dir, file: file, size: l.fresh, named: true}
	return nil
}

// Close releases the file.
func (l *Ledger) Close() {
	l.file.close()
	l.file = nil
}
