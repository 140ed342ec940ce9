package state

import "bytes"

// Copy gives to one Transfer method what another saves, within the process.
func Copy(from, to func(*Archive)) error {
	var saved bytes.Buffer
	var moved []any
	err := Save(&saved, func(a *Archive) {
		a.moved = &moved
		from(a)
	})
	if err != nil {
		return err
	}
	return Restore(&saved, func(a *Archive) {
		a.moved = &moved
		to(a)
	})
}

// IsCopy reports whether the archive is that of Copy. The state that it came from is then dropped.
func (a *Archive) IsCopy() bool { return a.moved != nil }

// Move transfers an object as it is, which only the archive of Copy can do. It serves a user's state, which may have no stored form.
func Move[T any](a *Archive, object *T) {
	if !a.Restoring() {
		*a.moved = append(*a.moved, *object)
		return
	}
	*object, _ = (*a.moved)[0].(T)
	*a.moved = (*a.moved)[1:]
}
