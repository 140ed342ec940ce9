package streamtofile

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"slices"

	"github.com/weirsql/weir/internal/sink"
	"github.com/weirsql/weir/internal/statedir"
	"github.com/weirsql/weir/internal/stream"
	"github.com/weirsql/weir/internal/stream/codec"
)

// A slot starts with the magic, the format and a byte that says whether its batch is whole.
// Then come the length and the CRC-32 of its entry, and that.
const (
	slotMagic = "WEIRSNK\x02"
	wholeAt   = len(slotMagic)
	entryAt   = wholeAt + 1 + 4 + 4
)

// mostStored bounds the receipts. Each start of a SQL node is a new origin, and so is each file or partition of a source.
const mostStored = 1024

// ledger makes a batch's lines and its receipts one write. Before the lines are appended, an entry says where each
// file ends and what the receipts will be; afterwards it is marked as whole. The next start undoes an entry with no mark.
// Entries take turns in two files, so the one before is always there.
type ledger struct {
	disk  statedir.Disk
	path  string
	syncs bool

	// dir is nil until it is open.
	dir   *statedir.Dir
	slots [2]statedir.File
	// last is the latest entry that is whole.
	last   entry
	buffer []byte
}

type entry struct {
	number int64
	// receipts has that of the origin which was written last at its end.
	receipts []sink.Receipt
	ends     []fileEnd
}

func (e *entry) transfer(c *codec.Codec) {
	codec.Integer(c, 1, &e.number)
	codec.List(c, 2, &e.receipts, func(r *sink.Receipt) {
		codec.Integer(c, 3, &r.Origin)
		codec.Integer(c, 4, &r.Offset.Major)
		codec.Integer(c, 5, &r.Offset.Minor)
		codec.Integer(c, 6, &r.Part)
		codec.Integer(c, 7, &r.FirstMajor)
		codec.Integer(c, 8, &r.Writes)
	})
	codec.List(c, 9, &e.ends, func(end *fileEnd) {
		codec.Text(c, 10, &end.path)
		codec.Integer(c, 11, &end.size)
		codec.Integer(c, 12, &end.added)
		codec.Integer(c, 13, &end.sumBefore)
		codec.Text(c, 14, &end.start)
		codec.Text(c, 15, &end.replaced)
	})
}

// open undoes the batch that was under way, if one was.
func (l *ledger) open() (err error) {
	if l.dir != nil {
		return nil
	}
	l.dir, err = statedir.Open(l.disk, l.path)
	if err != nil {
		return err
	}
	l.last = entry{}
	for i := range l.slots {
		l.slots[i], err = l.dir.OpenFile(fmt.Sprint("receipts-", i), os.O_RDWR|os.O_CREATE)
		if err == nil {
			err = l.recover(l.slots[i])
		}
		if err != nil {
			l.close()
			return err
		}
	}
	l.dir.Sync()
	return nil
}

func (l *ledger) recover(slot statedir.File) error {
	content, err := io.ReadAll(slot)
	if err != nil || len(content) < entryAt {
		return err
	}
	if magic := string(content[:wholeAt]); magic[:wholeAt-1] == slotMagic[:wholeAt-1] && magic > slotMagic {
		return fmt.Errorf("%s was written by a newer version of Weir", slot.Name())
	}
	length, sum, rest := binary.LittleEndian.Uint32(content[wholeAt+1:]), binary.LittleEndian.Uint32(content[wholeAt+5:]), content[entryAt:]
	if uint64(length) > uint64(len(rest)) || crc32.ChecksumIEEE(rest[:length]) != sum {
		return nil // it was torn, so none of its lines was written
	}
	var e entry
	e.transfer(&codec.Codec{Bytes: rest[:length], Decoding: true})
	if content[wholeAt] == 0 {
		if err := undo(e.ends); err != nil {
			return err
		}
		return cmp.Or(slot.Truncate(0), l.sync(slot))
	}
	if e.number > l.last.number {
		l.last = e
	}
	return nil
}

func (l *ledger) sync(file interface{ Sync() error }) error {
	if !l.syncs {
		return nil
	}
	return file.Sync()
}

func (l *ledger) receipt(origin stream.Origin) sink.Receipt {
	if at := slices.IndexFunc(l.last.receipts, func(r sink.Receipt) bool { return r.Origin == origin }); at >= 0 {
		return l.last.receipts[at]
	}
	return sink.Receipt{}
}

// commit calls appendLines between an entry and its mark. After an error, close the ledger, and open it to undo the lines.
func (l *ledger) commit(receipts []sink.Receipt, ends []fileEnd, appendLines func() error) error {
	next := entry{number: l.last.number + 1, ends: ends}
	next.receipts = slices.DeleteFunc(slices.Clone(l.last.receipts), func(old sink.Receipt) bool {
		return slices.ContainsFunc(receipts, func(r sink.Receipt) bool { return r.Origin == old.Origin })
	})
	next.receipts = append(next.receipts[max(0, len(next.receipts)-mostStored):], receipts...)

	c := codec.Codec{Bytes: append(append(l.buffer[:0], slotMagic...), make([]byte, entryAt-wholeAt)...)}
	next.transfer(&c)
	l.buffer = c.Bytes
	binary.LittleEndian.PutUint32(l.buffer[wholeAt+1:], uint32(len(l.buffer)-entryAt))
	binary.LittleEndian.PutUint32(l.buffer[wholeAt+5:], crc32.ChecksumIEEE(l.buffer[entryAt:]))
	slot := l.slots[next.number%2]
	if err := l.writeAt(slot, l.buffer, 0); err != nil {
		return err
	}
	if err := appendLines(); err != nil {
		return err
	}
	if err := l.writeAt(slot, []byte{1}, wholeAt); err != nil {
		return err
	}
	l.last = entry{number: next.number, receipts: next.receipts} // its ends would keep the lines in memory
	return nil
}

func (l *ledger) writeAt(slot statedir.File, content []byte, at int) error {
	if _, err := slot.WriteAt(content, int64(at)); err != nil {
		return err
	}
	return l.sync(slot)
}

func (l *ledger) close() {
	for i, slot := range l.slots {
		if slot != nil {
			_ = slot.Close() // each write has had its own error
			l.slots[i] = nil
		}
	}
	if l.dir != nil {
		_ = l.dir.Close() // the end of the process unlocks it too
		l.dir = nil
	}
}
