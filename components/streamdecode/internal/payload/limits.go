// Package payload checks, takes apart and writes the JSON that passes between the stages of decoding.
package payload

import (
	"fmt"

	"github.com/weirsql/weir/engine"
)

// The limits on a payload. Its size is limited as it comes, once decompressed, and as JSON.
const (
	MaxBytes = engine.MaxMessageBytes
	MaxDepth = 128
	// MaxFields bounds a row that is taken apart, since a field takes far more memory than its text.
	MaxFields = 100_000
)

// LimitError says which limit a payload is past. Any other error means that it is corrupt.
type LimitError string

func (e LimitError) Error() string { return string(e) }

// The errors for the limits.
var (
	ErrTooLong   = LimitError(fmt.Sprintf("as JSON, the payload is over the limit of %d MiB", MaxBytes>>20))
	ErrTooDeep   = LimitError(fmt.Sprintf("the payload is nested deeper than the limit of %d", MaxDepth))
	ErrTooWide   = LimitError(fmt.Sprintf("a row is over the limit of %d fields", MaxFields))
	ErrOversized = LimitError(fmt.Sprintf("the payload is over the limit of %d MiB", MaxBytes>>20))
)
