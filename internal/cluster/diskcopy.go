package cluster

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"os"
	"path/filepath"
)

// diskCopy is a file with the committed frames of a generation, which spares a restore from fetching them.
// It is never synced, and may be missing, stale or torn: Kafka has whatever follows its last whole entry.
//
// After the magic and the topic's id, an entry is the extent so far, the count of chunks before it and its
// length, each in 8 bytes, then its frames, and then the CRC-32 of all that.
type diskCopy struct {
	// path is empty if there is no place for one.
	path    string
	topicID string
	// chunks is how many the file has, or -1 if it must be begun again.
	chunks int
}

const entryHeadBytes = 5 * 8

func (d *diskCopy) magic() []byte {
	return append([]byte{'W', 'E', 'I', 'R', 'K', 'G', 'R', format}, d.topicID...)
}

// read returns an empty generation if the file is of no use.
func (d *diskCopy) read() (g generation) {
	content, _ := os.ReadFile(d.path) // what is missing comes from Kafka
	rest, isOurs := bytes.CutPrefix(content, d.magic())
	g.frames = content[:0]
	for isOurs && len(rest) >= entryHeadBytes+crc32.Size {
		number := func(i int) int64 { return int64(binary.LittleEndian.Uint64(rest[8*i:])) }
		at, before, length := extent{start: number(0), next: number(1), chunks: int(number(2))}, number(3), number(4)
		if length < 0 || length > int64(len(rest)-entryHeadBytes-crc32.Size) {
			break
		}
		entry, after := rest[:entryHeadBytes+length], rest[entryHeadBytes+length:]
		follows := before == int64(g.chunks) && (g.chunks == 0 || at.start == g.start)
		if !follows || crc32.ChecksumIEEE(entry) != binary.LittleEndian.Uint32(after) {
			break
		}
		g.extent, g.frames, rest = at, append(g.frames, entry[entryHeadBytes:]...), after[crc32.Size:]
	}
	return g
}

// write adds frames that have been committed, or begins the file with them. at is the extent with them.
func (d *diskCopy) write(frames []byte, at extent, begins bool) error {
	if d.path == "" || d.chunks < 0 && !begins {
		return nil
	}
	flags, before, prefix := os.O_WRONLY|os.O_APPEND, d.chunks, []byte(nil)
	d.chunks = -1
	if begins {
		flags, before, prefix = os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0, d.magic()
		if err := os.MkdirAll(filepath.Dir(d.path), 0o700); err != nil {
			return err
		}
	}
	file, err := os.OpenFile(d.path, flags, 0o600)
	if err != nil {
		return err
	}
	var head []byte
	for _, n := range []int64{at.start, at.next, int64(at.chunks), int64(before), int64(len(frames))} {
		head = binary.LittleEndian.AppendUint64(head, uint64(n))
	}
	sum := crc32.Update(crc32.ChecksumIEEE(head), crc32.IEEETable, frames)
	for _, part := range [][]byte{append(prefix, head...), frames, binary.LittleEndian.AppendUint32(nil, sum)} {
		if err == nil {
			_, err = file.Write(part)
		}
	}
	err = errors.Join(err, file.Close())
	if err == nil {
		d.chunks = at.chunks
	}
	return err
}
