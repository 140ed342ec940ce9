package streamtofile

import (
	"fmt"
	"maps"
	"path/filepath"
	"strings"
	"time"
)

// mostSeries bounds the paths whose current file is remembered. One that is forgotten goes on as after a restart.
const mostSeries = 10_000

// rotation is the keys that end a file at an exact record, also in the middle of a batch.
type rotation struct {
	rows  int
	after time.Duration
	// stamp is prefix or suffix if each file has the time of its start in its name, and is thus never renamed.
	stamp string
	// current has the file that each path's records go to. pending has the same for the batch under way.
	current, pending map[string]currentFile
}

type currentFile struct {
	path string
	// records counts those since the node took the file up, and size the bytes before compression.
	records              int
	size                 int64
	startedAt, writtenAt time.Time
	// namedAt is the latest time that has gone into a name.
	namedAt time.Time
}

// settle follows each attempt at a batch.
func (r *rotation) settle(isWritten bool) {
	if len(r.current) > mostSeries {
		clear(r.current)
	}
	if isWritten {
		maps.Copy(r.current, r.pending)
	}
	clear(r.pending)
}

// divide spreads an addition over as many files as it fills.
func (w *writer) divide(a addition, now time.Time) (divided []addition, _ error) {
	f, err := w.takeUp(a.path, now)
	if err != nil {
		return nil, err
	}
	for rest := a.records; len(rest) > 0; {
		if w.isFull(&f, now) {
			if err := w.endFile(a.path, &f, divided, now); err != nil {
				return nil, err
			}
		}
		count := 0
		for ; count < len(rest) && (count == 0 || !w.isFull(&f, now)); count++ {
			f.size += w.sizeOf(&rest[count], f.size == 0)
			f.records, f.writtenAt = f.records+1, now
		}
		next := addition{path: f.path, records: rest[:count]}
		for _, e := range next.records {
			next.rows = append(next.rows, e.rows...)
		}
		divided, rest = append(divided, next), rest[count:]
	}
	w.rotation.pending[a.path] = f
	return divided, nil
}

// takeUp returns the file that a path's next record goes to, unless that is full.
func (w *writer) takeUp(path string, now time.Time) (currentFile, error) {
	known, isKnown := w.rotation.current[path]
	if w.rotation.stamp != "" {
		if !isKnown || !exists(known.path) {
			known.startStamped(path, w.rotation.stamp, now)
		}
		return known, nil
	}
	f, err := w.open(path)
	if err != nil {
		return known, err
	}
	if !isKnown || f.info.Size() == 0 {
		known = currentFile{path: path, size: f.info.Size(), startedAt: now, writtenAt: f.info.ModTime(), namedAt: known.namedAt}
	}
	return known, nil
}

func (w *writer) isFull(f *currentFile, now time.Time) bool {
	r := w.rotation
	isOld := r.after > 0 && now.Sub(f.startedAt) >= r.after
	return r.rows > 0 && f.records >= r.rows || f.size > 0 && (isOld || w.isDue(f.size, f.writtenAt, now))
}

func (w *writer) sizeOf(e *record, isFirst bool) int64 {
	switch {
	case w.frame == nil:
		return int64(len(e.rows[0].JSON) + 1)
	case isFirst:
		return int64(len(w.frame.open) + len(w.frame.header(e.rows[0])) + len(e.text) + len(w.frame.after))
	}
	return int64(len(w.frame.between) + len(e.text) + len(w.frame.after))
}

// endFile makes f the path's next file. With no stamp, the full one is renamed, and the batch's last addition to it follows it.
func (w *writer) endFile(path string, f *currentFile, divided []addition, now time.Time) error {
	if w.rotation.stamp != "" {
		f.startStamped(path, w.rotation.stamp, now)
		return nil
	}
	rolled, namedAt := w.rolledName(path, later(now, f.namedAt.Add(time.Microsecond)))
	*f = currentFile{path: path, startedAt: now, namedAt: namedAt}
	if len(divided) > 0 {
		divided[len(divided)-1].path = rolled
	}
	if !exists(path) { // it was rolled earlier in this batch
		return nil
	}
	return w.rename(path, rolled)
}

func (f *currentFile) startStamped(path, stamp string, now time.Time) {
	folder, name := filepath.Split(path)
	extension := filepath.Ext(name)
	*f = currentFile{startedAt: now, namedAt: f.namedAt}
	for f.path == "" || exists(f.path) {
		f.namedAt = later(now, f.namedAt.Add(time.Millisecond))
		f.path = fmt.Sprintf("%s%d-%s", folder, f.namedAt.UnixMilli(), name)
		if stamp == "suffix" {
			f.path = fmt.Sprintf("%s%s-%d%s", folder, strings.TrimSuffix(name, extension), f.namedAt.UnixMilli(), extension)
		}
	}
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
