package eval

import "github.com/weirsql/weir/engine/internal/value"

// Watchdog is called throughout a query's work, with the size of the text at hand. It stops the work by panicking.
// Only a query that is being tried has one.
type Watchdog func(textBytes int)

// Check calls the watchdog, if there is one.
func (w Watchdog) Check(textBytes int) {
	if w != nil {
		w(textBytes)
	}
}

// IsTooLong reports whether text of a size, which a function is about to build, would outgrow a message.
func (e *Env) IsTooLong(size int64) bool {
	e.Watchdog.Check(int(min(size, value.MaxBytes)))
	return size > value.MaxBytes
}

// checkCall shows the watchdog the arguments of a call, and all that has been computed for the row.
func (e *Env) checkCall(args []value.Value) {
	e.Watchdog(max(len(e.Arena.Buf), SizeOf(args)))
}

// SizeOf returns the number of bytes that values borrow.
func SizeOf(values []value.Value) (size int) {
	for _, v := range values {
		size = min(size+v.Size(), value.MaxBytes)
	}
	return size
}
