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
}

// Check returns an error, naming the limit, unless there is room for that many more keys and bytes.
func (b *Budget) Check(keys, bytes int) error {
	if keys > 0 && b.MaxKeys > 0 && b.Keys+keys > b.MaxKeys {
		return fmt.Errorf("the query already holds its limit of %d keys (maxKeys)", b.MaxKeys)
	}
	if bytes > 0 && b.MaxBytes > 0 && b.Bytes+int64(bytes) > b.MaxBytes {
		return fmt.Errorf("the query's state would pass its limit of %d bytes (maxStateBytes)", b.MaxBytes)
	}
	return nil
}

// Over reports whether more is held than the limits allow, together with what other holds.
func (b *Budget) Over(other *Budget) bool {
	return b.MaxKeys > 0 && b.Keys+other.Keys > b.MaxKeys || b.MaxBytes > 0 && b.Bytes+other.Bytes > b.MaxBytes
}

// Grow records bytes taken or, when negative, given back.
func (b *Budget) Grow(bytes int) { b.Bytes += int64(bytes) }
