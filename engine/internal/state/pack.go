package state

import "bytes"

// Packer turns what a Transfer method moves into plain bytes, and back, without frames or allocation.
type Packer struct {
	archive         Archive
	packed, scratch []byte
	nothing         bytes.Reader
}

// Packing returns an archive whose content Packed appends to dst.
func (p *Packer) Packing(dst []byte) *Archive {
	p.packed = dst
	p.archive = Archive{writer: (*unframed)(p), format: version, frame: p.scratch[:0], buffer: p.archive.buffer, held: p.archive.held}
	return &p.archive
}

// Packed ends what Packing began.
func (p *Packer) Packed() ([]byte, error) {
	p.scratch = p.archive.frame
	return append(p.packed, p.archive.frame...), p.archive.err
}

// Unpacking returns an archive that restores from what Packed gave.
func (p *Packer) Unpacking(packed []byte) *Archive {
	p.archive = Archive{reader: &p.nothing, format: version, frame: packed, buffer: p.archive.buffer, held: p.archive.held}
	return &p.archive
}

// unframed takes the frames that fill up while a large state is packed.
type unframed Packer

func (u *unframed) Write(frame []byte) (int, error) {
	u.packed = append(u.packed, frame[4:len(frame)-4]...)
	return len(frame), nil
}
