package streamtofile

import (
	"bytes"
	"os"
	"time"

	"github.com/weirsql/weir/internal/sink"
	"github.com/weirsql/weir/sinks/internal/body"
)

// prepare returns the file that rows will be appended to. It first rolls one that is due, or whose header or frame does not fit.
func (w *writer) prepare(a *addition, now time.Time) (*file, error) {
	f, err := w.open(a.path)
	if err != nil || f.info.Size() == 0 {
		return f, err
	}
	isDue := w.rotation == nil && w.isDue(f.info.Size(), f.info.ModTime(), now)
	if !isDue && w.headerFits(f, a.rows) && (w.frame == nil || w.frame.fits(f, &a.records[0])) {
		return f, nil
	}
	if err := w.roll(a.path, now); err != nil {
		return nil, err
	}
	return w.open(a.path)
}

func (w *writer) isDue(size int64, writtenAt, now time.Time) bool {
	return w.rollBytes > 0 && size >= w.rollBytes || w.rollEvery > 0 && !w.period(writtenAt).Equal(w.period(now))
}

// period returns the same for the times between two multiples of rollEvery on the local clock.
func (w *writer) period(t time.Time) time.Time {
	_, offset := t.Zone()
	return t.Add(time.Duration(offset) * time.Second).Truncate(w.rollEvery)
}

func (w *writer) headerFits(f *file, rows []*sink.Row) bool {
	switch {
	case !w.isCSV:
		return true
	case f.header == nil:
		return false
	case len(w.columns) > 0:
		return bytes.Equal(f.header.Append(nil), body.NewHeader(w.columns).Append(nil))
	}
	width := len(f.header.Names)
	f.header.Extend(rows) // the file is rolled if that changes anything
	return len(f.header.Names) == width
}

func (w *writer) roll(path string, now time.Time) error {
	rolled, _ := w.rolledName(path, now)
	return w.rename(path, rolled)
}

// rolledName returns the first name from now on that is free, and its time.
func (w *writer) rolledName(path string, now time.Time) (string, time.Time) {
	for exists(w.paths.rolled(path, now)) || exists(w.paths.rolled(path, now)+gzipSuffix) {
		now = now.Add(time.Microsecond)
	}
	return w.paths.rolled(path, now), now
}

func (w *writer) rename(path, rolled string) error {
	w.closeFile(path)
	w.archive.wake()
	return os.Rename(path, rolled)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
