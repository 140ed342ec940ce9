package aggregate

// hits is count_if: a count of the values that are true.
type hits struct{ count }

func (h *hits) add(_ *call, in *input) {
	if in.x.IsTrue() {
		h.n++
	}
}

func (h *hits) merge(_ *call, other accumulator) { h.n += other.(*hits).n }
