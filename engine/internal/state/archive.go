package state

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"iter"
	"math"

	"github.com/weirsql/weir/engine/internal/value"
)

// A snapshot is the magic, a version byte, and frames. A frame is a length
// (4 bytes, little-endian), that many bytes, and the CRC-32 of all frames so
// far; an empty frame ends it. No byte is decoded before its frame is verified.
// From format 2 on, the checksum also covers the magic and the version.
const (
	magic      = "WEIR"
	version    = 2
	frameBytes = 32 << 10
)

// The reasons why a snapshot does not open.
var (
	ErrDamaged = errors.New("the snapshot is damaged")
	ErrNewer   = errors.New("the snapshot was written by a newer version of Weir")
)

// Archive moves state to or from a snapshot. One Transfer method per operator
// serves both directions, so the two cannot drift apart: each call writes the
// variable it is given or, when restoring, sets it. The first error sticks.
type Archive struct {
	writer io.Writer
	reader io.Reader
	frame  []byte // written but not sent, or received but not read
	buffer []byte
	held   []byte
	crc    uint32
	// format is that of the snapshot, and section the version of the section under way.
	format, section int
	moved           *[]any // see Move
	err             error
}

// Save streams to w whatever transfer passes to the archive.
func Save(w io.Writer, transfer func(*Archive)) error {
	header := append([]byte(magic), version)
	a := &Archive{writer: w, format: version, crc: crc32.ChecksumIEEE(header)}
	_, a.err = w.Write(header)
	transfer(a)
	if len(a.frame) > 0 {
		a.sendFrame()
	}
	a.sendFrame()
	return a.err
}

// Restore reads exactly one snapshot from r through transfer.
func Restore(r io.Reader, transfer func(*Archive)) (err error) {
	// Stored values are decoded without checks of their own, so bad content under a good checksum runs out of bounds.
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%w: %v", ErrDamaged, cause)
		}
	}()
	a := &Archive{reader: r, buffer: make([]byte, frameBytes+8)}
	header := a.buffer[:len(magic)+1]
	a.receive(header)
	switch {
	case a.err != nil:
		return a.err
	case !bytes.HasPrefix(header, []byte(magic)) || header[len(magic)] == 0:
		return fmt.Errorf("%w: it does not start as a snapshot does", ErrDamaged)
	case header[len(magic)] > version:
		return fmt.Errorf("%w (format %d)", ErrNewer, header[len(magic)])
	}
	a.format = int(header[len(magic)])
	if a.format >= 2 {
		a.crc = crc32.ChecksumIEEE(header)
	}
	transfer(a)
	if len(a.frame) > 0 || a.receiveFrame() {
		a.Fail(fmt.Errorf("%w: it holds more than the query's state", ErrDamaged))
	}
	return a.err
}

// Restoring reports whether the archive sets variables rather than saves them.
func (a *Archive) Restoring() bool { return a.reader != nil }

// Format returns that of the snapshot.
func (a *Archive) Format() int { return a.format }

// Section begins the state of an operator, whose layout has had so many versions. Format 1 has no names, and version 1 of each.
func (a *Archive) Section(name string, latest int) {
	a.section = 1
	if a.format < 2 {
		return
	}
	stored := name
	a.Text(&stored)
	if stored != name {
		a.Fail(fmt.Errorf("%w: it has the state of %.100q where that of %q belongs", ErrDamaged, stored, name))
	}
	a.section = a.SectionVersion(name, latest)
}

// SectionVersion transfers the version of a section whose name has been transferred. It fails if that is newer than the latest.
func (a *Archive) SectionVersion(name string, latest int) int {
	stored := int64(latest)
	a.Int(&stored)
	switch {
	case stored > int64(latest):
		a.Fail(fmt.Errorf("%w (version %d of the state of %.100s)", ErrNewer, stored, name))
	case stored < 1:
		a.Fail(ErrDamaged)
	}
	return int(stored)
}

// Version returns that of the section under way. It is the latest one when saving,
// so a Transfer method guards what version 2 added with Version() >= 2.
func (a *Archive) Version() int { return a.section }

// Fail stops the transfer with err, unless that is nil or it has already failed.
func (a *Archive) Fail(err error) {
	if a.err == nil && err != nil {
		a.err, a.frame = err, nil
	}
}

// Failed reports whether the transfer has stopped. Restored variables are zero from then on.
func (a *Archive) Failed() bool { return a.err != nil }

// Int transfers an integer.
func (a *Archive) Int(i *int64) {
	if a.Restoring() {
		*i = a.readInt()
	} else {
		a.writeInt(*i)
	}
}

func (a *Archive) readInt() int64 {
	i, err := binary.ReadVarint(a)
	if err != nil {
		a.Fail(ErrDamaged)
		return 0
	}
	return i
}

func (a *Archive) writeInt(i int64) {
	if used := len(a.frame); used < min(cap(a.frame), frameBytes)-binary.MaxVarintLen64 {
		a.frame = a.frame[:used+binary.PutVarint(a.frame[used:used+binary.MaxVarintLen64], i)]
		return
	}
	var encoded [binary.MaxVarintLen64]byte
	a.write(binary.AppendVarint(encoded[:0], i))
}

// Bool transfers a boolean.
func (a *Archive) Bool(b *bool) {
	i := value.Bool(*b).Int()
	a.Int(&i)
	*b = i != 0
}

// Float transfers a float, bit for bit.
func (a *Archive) Float(f *float64) {
	bits := int64(math.Float64bits(*f))
	a.Int(&bits)
	*f = math.Float64frombits(uint64(bits))
}

// Bytes transfers a byte slice.
func (a *Archive) Bytes(b *[]byte) {
	if a.Restoring() {
		*b = nil
	}
	*b = a.bytes(*b)
}

// Text transfers a string.
func (a *Archive) Text(s *string) {
	if a.Restoring() {
		*s = string(a.bytes(nil))
	} else {
		a.bytes(value.Bytes(*s))
	}
}

// bytes saves b, or restores into its room.
func (a *Archive) bytes(b []byte) []byte {
	size := int64(len(b))
	a.Int(&size)
	if !a.Restoring() {
		a.write(b)
		return b
	}
	for b = b[:0]; size > 0 && a.fill(); {
		n := min(size, int64(len(a.frame)))
		b, a.frame, size = append(b, a.frame[:n]...), a.frame[n:], size-n
	}
	return b
}

// Held transfers a value.
func (a *Archive) Held(h *value.Held) {
	a.held = a.bytes(AppendValue(value.Recycle(a.held), h.Get()))
	if a.Restoring() && !a.Failed() {
		v, _ := NextValue(a.held)
		h.Set(v)
	}
}

// Count transfers the length of a list, and yields its indexes until the transfer fails.
func (a *Archive) Count(length int) iter.Seq[int] {
	n := int64(length)
	a.Int(&n)
	return func(yield func(int) bool) {
		for i := 0; int64(i) < n && a.err == nil; i++ {
			if !yield(i) {
				return
			}
		}
	}
}

// List transfers a slice, which must be empty when restoring, by calling each for every element.
func List[T any](a *Archive, list *[]T, each func(*T)) {
	// Count would allocate here, for each key.
	length := int64(len(*list))
	a.Int(&length)
	for i := 0; int64(i) < length && !a.Failed(); i++ {
		if a.Restoring() {
			*list = append(Grow(*list, 1), *new(T))
		}
		each(&(*list)[i])
	}
}

// ReadByte serves binary.ReadVarint.
func (a *Archive) ReadByte() (byte, error) {
	if !a.fill() {
		return 0, a.err
	}
	b := a.frame[0]
	a.frame = a.frame[1:]
	return b, nil
}

func (a *Archive) write(b []byte) {
	for len(b) > 0 && a.err == nil {
		n := min(len(b), frameBytes-len(a.frame))
		a.frame, b = append(a.frame, b[:n]...), b[n:]
		if len(a.frame) == frameBytes {
			a.sendFrame()
		}
	}
}

func (a *Archive) sendFrame() {
	if a.err != nil {
		return
	}
	out := append(binary.LittleEndian.AppendUint32(a.buffer[:0], uint32(len(a.frame))), a.frame...)
	a.crc = crc32.Update(a.crc, crc32.IEEETable, out)
	a.buffer, a.frame = binary.LittleEndian.AppendUint32(out, a.crc), a.frame[:0]
	_, a.err = a.writer.Write(a.buffer)
}

func (a *Archive) fill() bool {
	if len(a.frame) == 0 && !a.receiveFrame() {
		a.Fail(fmt.Errorf("%w: it ends before the query's state does", ErrDamaged))
	}
	return a.err == nil
}

// receiveFrame reports whether it read a frame with content.
func (a *Archive) receiveFrame() bool {
	a.receive(a.buffer[:4])
	size := binary.LittleEndian.Uint32(a.buffer)
	if size > frameBytes {
		a.Fail(fmt.Errorf("%w: a frame is too long", ErrDamaged))
		return false
	}
	a.receive(a.buffer[4 : size+8])
	a.crc = crc32.Update(a.crc, crc32.IEEETable, a.buffer[:size+4])
	if a.crc != binary.LittleEndian.Uint32(a.buffer[size+4:]) {
		a.Fail(fmt.Errorf("%w: a checksum does not match", ErrDamaged))
	}
	if a.err == nil {
		a.frame = a.buffer[4 : size+4]
	}
	return len(a.frame) > 0
}

func (a *Archive) receive(into []byte) {
	if a.err != nil {
		return
	}
	_, err := io.ReadFull(a.reader, into)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = fmt.Errorf("%w: it is cut short", ErrDamaged)
	}
	a.Fail(err)
}
