package state

import "fmt"

// Budget counts the keys and bytes that a query holds, against its limits.
// Bytes are estimates that depend on the rows alone, never on the platform
// or on spare capacity, so that a restored query refuses the same rows.
type Budget struct {
	MaxKeys  int   // 0 for no limit
	MaxBytes int64 // 0 for no limit
	Keys     int
	Bytes    int64
	// Reserved is what the keys that are held are expected to grow by. New keys may not take it.
	Reserved int64
}

// Check returns an error, naming the limit, unless there is room for that many more keys and bytes.
// Bytes that come with no new key may take what is reserved.
func (b *Budget) Check(keys, bytes int) error {
	if keys > 0 {
		return b.CheckUnreserved(keys, int64(bytes))
	}
	if bytes > 0 && b.MaxBytes > 0 && b.Bytes+int64(bytes) > b.MaxBytes {
		return tooManyBytes(b.MaxBytes)
	}
	return nil
}

// CheckUnreserved is Check for a claim that must leave all that is reserved.
func (b *Budget) CheckUnreserved(keys int, bytes int64) error {
	if keys > 0 && b.MaxKeys > 0 && b.Keys+keys > b.MaxKeys {
		return tooManyKeys(b.MaxKeys)
	}
	if b.MaxBytes > 0 && b.Bytes+b.Reserved+bytes > b.MaxBytes {
		return tooManyBytes(b.MaxBytes)
	}
	return nil
}

// A full query refuses many rows and few of the errors are read, so their text is made on demand.
type (
	tooManyKeys  int
	tooManyBytes int64
)

func (limit tooManyKeys) Error() string {
	return fmt.Sprintf("the query already holds its limit of %d keys (maxKeys)", int(limit))
}

func (limit tooManyBytes) Error() string {
	return fmt.Sprintf("the query's state, with room for its keys to go on, would pass its limit of %d bytes (maxStateBytes, or the node's share of the process's memory)", int64(limit))
}

// Over reports whether more is held than the limits allow, together with what other holds.
func (b *Budget) Over(other *Budget) bool {
	return b.MaxKeys > 0 && b.Keys+other.Keys > b.MaxKeys || b.MaxBytes > 0 && b.Bytes+other.Bytes > b.MaxBytes
}

// Grow records bytes taken or, when negative, given back.
func (b *Budget) Grow(bytes int) { b.Bytes += int64(bytes) }

// Reservation is one key's part of Budget.Reserved.
type Reservation int32

// Reserve changes a key's reservation to that many bytes.
func (b *Budget) Reserve(r *Reservation, bytes int64) {
	const most = 1<<31 - 1
	bytes = min(max(bytes, 0), most)
	b.Reserved += bytes - int64(*r)
	*r = Reservation(bytes)
}

// Draw takes the bytes that a key has grown by out of its reservation.
func (b *Budget) Draw(r *Reservation, growth int) {
	if growth > 0 && *r > 0 {
		b.Reserve(r, int64(*r)-int64(growth))
	}
}

// TransferReservation saves or restores a key's reservation.
func (b *Budget) TransferReservation(a *Archive, r *Reservation) {
	bytes := int64(*r)
	a.Int(&bytes)
	b.Reserve(r, bytes)
}
