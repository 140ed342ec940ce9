package state

import "encoding/binary"

const (
	pageSlots = 64
	// SmallestSlot is the least size of one.
	SmallestSlot = 4
)

// Slots holds byte strings of one size side by side, and reuses the freed. Each call is given that size. The zero Slots is empty.
type Slots struct {
	pages [][]byte
	// made counts the slots in the pages, and live those in use.
	made, live uint32
	// free is the first of the others, plus one. Each of them begins with the next in the same way.
	free uint32
}

// Len returns the number of slots in use.
func (s *Slots) Len() int { return int(s.live) }

// Cap returns the most that have been in use at once.
func (s *Slots) Cap() int { return int(s.made) }

// At returns the bytes of a slot.
func (s *Slots) At(index uint32, size int) []byte {
	return s.pages[index/pageSlots][int(index%pageSlots)*size:][:size]
}

// Take returns a slot that was not in use.
func (s *Slots) Take(size int) (index uint32) {
	s.live++
	if s.free != 0 {
		index = s.free - 1
		s.free = binary.LittleEndian.Uint32(s.At(index, size))
		return index
	}
	if s.made%pageSlots == 0 {
		s.pages = append(s.pages, make([]byte, pageSlots*size))
	}
	s.made++
	return s.made - 1
}

// Free gives a slot back.
func (s *Slots) Free(index uint32, size int) {
	binary.LittleEndian.PutUint32(s.At(index, size), s.free)
	s.free = index + 1
	s.live--
}
