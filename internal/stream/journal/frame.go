package journal

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
)

// A file is a magic, a version byte, and frames. A frame is the length of a record, the
// CRC-32 of that length, the CRC-32 of the record (each 4 bytes, little-endian), and the record.
const (
	logMagic        = "WEIRLOG"
	checkpointMagic = "WEIRCKP"
	tablesMagic     = "WEIRTBL"
	queueMagic      = "WEIRQUE"
	ledgerMagic     = "WEIRPOS"
	magicBytes      = len(logMagic) + 1

	// Format is the version of the files that this release writes. It reads every earlier one.
	Format = 2

	frameHeaderBytes = 12
	mostRecordBytes  = 256 << 20
)

// The reasons why a file is set aside, beside those of the engine's snapshot.
var (
	ErrDamaged = errors.New("the file is damaged")
	ErrNewer   = errors.New("the file was written by a newer version of Weir")
	ErrForeign = errors.New("the file belongs to another query")
)

var (
	errBadFrame = fmt.Errorf("%w: a record is cut short or does not match its checksum", ErrDamaged)
	errMisnamed = fmt.Errorf("%w: its name is not its own", ErrDamaged)
)

// Record is anything that a frame can hold.
type Record interface {
	// AppendTo appends the record's stored form.
	AppendTo(b []byte) []byte
}

// Bytes is a record that is already in its stored form.
type Bytes []byte

// AppendTo appends the bytes as they are.
func (r Bytes) AppendTo(b []byte) []byte { return append(b, r...) }

func fileStart(magic string) []byte { return append([]byte(magic), Format) }

func appendFrame(b []byte, r Record) []byte {
	start := len(b)
	b = r.AppendTo(append(b, make([]byte, frameHeaderBytes)...))
	header, content := b[start:], b[start+frameHeaderBytes:]
	binary.LittleEndian.PutUint32(header, uint32(len(content)))
	binary.LittleEndian.PutUint32(header[4:], crc32.ChecksumIEEE(header[:4]))
	binary.LittleEndian.PutUint32(header[8:], crc32.ChecksumIEEE(content))
	return b
}

// frames reads a file.
type frames struct {
	*bufio.Reader
	format byte
	// offset is how far it has read, and sound the end of the last good frame.
	offset, sound int64
}

func readMagic(r io.Reader, magic string) (*frames, error) {
	f := &frames{Reader: bufio.NewReader(r), offset: int64(magicBytes), sound: int64(magicBytes)}
	start := make([]byte, magicBytes)
	_, err := io.ReadFull(f, start)
	f.format = start[len(magic)]
	if err != nil || string(start[:len(magic)]) != magic || f.format == 0 {
		return nil, fmt.Errorf("%w: it does not start as Weir's files do", ErrDamaged)
	}
	if f.format > Format {
		return nil, fmt.Errorf("%w (format %d)", ErrNewer, f.format)
	}
	return f, nil
}

// next returns a record, or io.EOF at the end. After errBadFrame, it has moved on by as much as is known to be bad.
func (f *frames) next() ([]byte, error) {
	header, err := f.Peek(frameHeaderBytes)
	if len(header) == 0 || err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if err != nil || !isFrameHeader(header) {
		f.skip(1)
		return nil, errBadFrame
	}
	content := make([]byte, binary.LittleEndian.Uint32(header))
	sum := binary.LittleEndian.Uint32(header[8:])
	f.skip(frameHeaderBytes)
	n, err := io.ReadFull(f, content)
	f.offset += int64(n)
	switch {
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return nil, errBadFrame
	case err != nil:
		return nil, err
	case crc32.ChecksumIEEE(content) != sum:
		return nil, errBadFrame
	}
	f.sound = f.offset
	return content, nil
}

// skip passes over bytes that Peek has buffered.
func (f *frames) skip(n int) {
	_, _ = f.Discard(n)
	f.offset += int64(n)
}

func isFrameHeader(header []byte) bool {
	return binary.LittleEndian.Uint32(header) <= mostRecordBytes && binary.LittleEndian.Uint32(header[4:]) == crc32.ChecksumIEEE(header[:4])
}

// nextSound is next, but passes over damage.
func (f *frames) nextSound() (content []byte, damaged bool, err error) {
	for {
		content, err = f.next()
		if !errors.Is(err, errBadFrame) {
			return content, damaged, err
		}
		damaged = true
	}
}
