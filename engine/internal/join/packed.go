package join

// Packed is a list of byte strings in one buffer, which spares each a slice header and a rounding up.
type Packed struct {
	buffer []byte
	ends   []int
}

// Add appends a copy of item.
func (p *Packed) Add(item []byte) {
	p.buffer = append(p.buffer, item...)
	p.ends = append(p.ends, len(p.buffer))
}

// Len returns the number of items.
func (p *Packed) Len() int { return len(p.ends) }

// At returns the item at an index.
func (p *Packed) At(i int) []byte {
	if i == 0 {
		return p.buffer[:p.ends[0]]
	}
	return p.buffer[p.ends[i-1]:p.ends[i]]
}

// All yields the items in order.
func (p *Packed) All(yield func([]byte) bool) {
	for i := 0; i < p.Len() && yield(p.At(i)); i++ {
	}
}
