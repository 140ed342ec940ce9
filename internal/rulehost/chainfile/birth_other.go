//go:build !linux

package chainfile

import (
	"errors"
	"time"
)

// birthTime has no answer here: macOS and Windows let a new file take the time of birth of an old one.
func birthTime(string) (time.Time, error) { return time.Time{}, errors.ErrUnsupported }
