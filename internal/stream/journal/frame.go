package journal

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"iter"
)

// A file is a magic, a version byte, and frames. A frame is the length of a record, the
// CRC-32 of that length, the CRC-32 of the record (each 4 bytes, little-endian), and the record.
const (
	logMagic        = "WEIRLOG"
	checkpointMagic = "WEIRCKP"
	tablesMagic     = "WEIRTBL"
	version         = 1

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

func appendFileHeader(b []byte, magic string, header *Record) []byte {
	header.Kind = kindHeader
	return appendFrame(append(append(b, magic...), version), header)
}

// writeRecords writes a whole file's header, its records and their end.
func writeRecords(w io.Writer, buffer []byte, records iter.Seq[*Record]) error {
	for r := range records {
		if _, err := w.Write(buffer); err != nil {
			return err
		}
		buffer = appendFrame(buffer[:0], r)
	}
	_, err := w.Write(appendFrame(buffer, &Record{Kind: kindEnd}))
	return err
}

// readRecords reads what writeRecords wrote.
func readRecords(file io.Reader, magic string) (header *Record, records []*Record, rest io.Reader, err error) {
	f, err := readMagic(file, magic)
	if err != nil {
		return nil, nil, nil, err
	}
	for {
		switch record, err := f.next(); {
		case errors.Is(err, io.EOF):
			return nil, nil, nil, errBadFrame
		case err != nil:
			return nil, nil, nil, err
		case (header == nil) != (record.Kind == kindHeader):
			return nil, nil, nil, ErrDamaged
		case header == nil:
			header = record
		case record.Kind == kindEnd:
			return header, records, f, nil
		default:
			records = append(records, record)
		}
	}
}

func appendFrame(b []byte, r *Record) []byte {
	start := len(b)
	b = r.appendTo(append(b, make([]byte, frameHeaderBytes)...))
	header, content := b[start:], b[start+frameHeaderBytes:]
	binary.LittleEndian.PutUint32(header, uint32(len(content)))
	binary.LittleEndian.PutUint32(header[4:], crc32.ChecksumIEEE(header[:4]))
	binary.LittleEndian.PutUint32(header[8:], crc32.ChecksumIEEE(content))
	return b
}

// frames reads a file.
type frames struct {
	*bufio.Reader
	// sound is the length of what has been read and found good.
	sound int64
}

func readMagic(r io.Reader, magic string) (*frames, error) {
	f := &frames{Reader: bufio.NewReader(r), sound: int64(len(magic) + 1)}
	start := make([]byte, f.sound)
	if _, err := io.ReadFull(f, start); err != nil || string(start[:len(magic)]) != magic || start[len(magic)] == 0 {
		return nil, fmt.Errorf("%w: it does not start as Weir's files do", ErrDamaged)
	}
	if format := start[len(magic)]; format > version {
		return nil, fmt.Errorf("%w (format %d)", ErrNewer, format)
	}
	return f, nil
}

// next returns io.EOF at the end. After errBadFrame, it has moved on by as much as is known to be bad.
func (f *frames) next() (*Record, error) {
	header, err := f.Peek(frameHeaderBytes)
	if len(header) == 0 || err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if err != nil || !isFrameHeader(header) {
		_, _ = f.Discard(1) // which Peek has buffered
		return nil, errBadFrame
	}
	content, sum := make([]byte, binary.LittleEndian.Uint32(header)), binary.LittleEndian.Uint32(header[8:])
	_, _ = f.Discard(frameHeaderBytes)
	switch _, err := io.ReadFull(f, content); {
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return nil, errBadFrame
	case err != nil:
		return nil, err
	case crc32.ChecksumIEEE(content) != sum:
		return nil, errBadFrame
	}
	f.sound += frameHeaderBytes + int64(len(content))
	return decode(content)
}

func isFrameHeader(header []byte) bool {
	return binary.LittleEndian.Uint32(header) <= mostRecordBytes && binary.LittleEndian.Uint32(header[4:]) == crc32.ChecksumIEEE(header[:4])
}

// onlyRubbishFollows tells, after errBadFrame, a torn end from damage in the middle.
func (f *frames) onlyRubbishFollows() bool {
	for {
		if _, err := f.next(); !errors.Is(err, errBadFrame) {
			return errors.Is(err, io.EOF)
		}
	}
}
