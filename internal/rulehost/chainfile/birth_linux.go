package chainfile

import (
	"errors"
	"time"

	"golang.org/x/sys/unix"
)

// birthTime returns when a file was made. A write does not change that, and no copy can preserve it.
func birthTime(path string) (time.Time, error) {
	var stat unix.Statx_t
	if err := unix.Statx(unix.AT_FDCWD, path, 0, unix.STATX_BTIME, &stat); err != nil {
		return time.Time{}, err
	}
	if stat.Mask&unix.STATX_BTIME == 0 || stat.Btime.Sec == 0 {
		return time.Time{}, errors.ErrUnsupported
	}
	return time.Unix(stat.Btime.Sec, int64(stat.Btime.Nsec)).UTC(), nil
}
