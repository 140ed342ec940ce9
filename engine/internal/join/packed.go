package join

// All yields the items in order.
func (p *Packed) All(yield func([]byte) bool) {
	for i := 0; i < p.Len() && yield(p.at(i)); i++ {
	}
}
