package streamtofile

import (
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"time"
)

// sweepEvery is how soon a file whose time has passed is seen to be finished.
const sweepEvery = time.Minute

// archive rolls, compresses and deletes files beside the writing, from the writer's first batch until it is closed.
type archive struct {
	writer    *writer
	gzip      bool
	keepFiles int
	keepFor   time.Duration

	// These are nil while it does not run.
	cancel      context.CancelFunc
	woken, done chan struct{}
}

func (a *archive) isWanted() bool { return a.gzip || a.keepFiles > 0 || a.keepFor > 0 }

func (a *archive) start() {
	if a.cancel != nil || !a.isWanted() && a.writer.rollEvery == 0 {
		return
	}
	ctx, cancel := context.WithCancel(context.Background())
	a.cancel, a.woken, a.done = cancel, make(chan struct{}, 1), make(chan struct{})
	go func() {
		defer close(a.done)
		for ctx.Err() == nil {
			if err := a.sweep(ctx); err != nil && ctx.Err() == nil {
				a.writer.log.Note("files that could not be rolled, compressed or deleted", 1, err)
			}
			select {
			case <-ctx.Done():
			case <-a.woken:
			case <-time.After(min(sweepEvery, cmp.Or(a.writer.rollEvery, sweepEvery))):
			}
		}
	}()
}

func (a *archive) wake() {
	select {
	case a.woken <- struct{}{}:
	default:
	}
}

func (a *archive) stop() {
	if a.cancel != nil {
		a.cancel()
		<-a.done
		a.cancel = nil
	}
}

func (a *archive) sweep(ctx context.Context) error {
	paths := a.writer.paths
	var faults []error
	for _, f := range paths.list(time.Now()) {
		if f.suffix == "" {
			faults = append(faults, a.finish(f))
		}
	}
	for _, f := range paths.list(time.Now()) {
		if f.suffix == gzipSuffix+pendingSuffix {
			faults = append(faults, compress(ctx, f.path))
		}
	}
	return cmp.Or(append(faults, a.prune(paths.list(time.Now())))...)
}

// allows reports whether a file is a regular one, in a place that the host allows.
func (a *archive) allows(path string) (os.FileInfo, bool) {
	info, err := os.Lstat(path)
	_, refusal := a.writer.resolve(path)
	return info, err == nil && refusal == nil && info.Mode().IsRegular()
}

// finish rolls the current file if it is due, and sets any other aside to be compressed.
func (a *archive) finish(f ownFile) error {
	w, now := a.writer, time.Now()
	w.mu.Lock()
	defer w.mu.Unlock()
	info, isAllowed := a.allows(f.path)
	switch {
	case !isAllowed || w.ledger.dir == nil: // a batch may yet be taken back
		return nil
	case f.isCurrent && info.Size() > 0 && w.isDue(info.Size(), info.ModTime(), now):
		return w.roll(f.path, now)
	case f.isCurrent:
		return nil
	}
	w.closeFile(f.path)
	switch compressed := f.path + gzipSuffix; {
	case !a.gzip:
		return nil
	case exists(compressed) || exists(compressed+pendingSuffix): // as when the clock has gone back
		return w.roll(f.path, now)
	default:
		return os.Rename(f.path, compressed+pendingSuffix)
	}
}

// compress removes a pending file only once its compressed form is on the disk. If it is cut short, the next sweep does it again.
func compress(ctx context.Context, pending string) (err error) {
	in, err := os.Open(pending)
	if err != nil {
		return err
	}
	defer in.Close()
	info, err := in.Stat()
	if err != nil {
		return err
	}
	path := strings.TrimSuffix(pending, pendingSuffix)
	staged := path + ".tmp"
	out, err := os.OpenFile(staged, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, info.Mode().Perm())
	if err != nil {
		return err
	}
	zip := gzip.NewWriter(out)
	const piece = 1 << 20
	for err == nil {
		_, err = io.CopyN(zip, in, piece)
		err = cmp.Or(err, ctx.Err())
	}
	if errors.Is(err, io.EOF) {
		err = cmp.Or(zip.Close(), out.Sync())
	}
	// It keeps the time of its last row, by which its age is told.
	err = cmp.Or(err, out.Close(), os.Chtimes(staged, time.Time{}, info.ModTime()))
	if err == nil {
		err = os.Rename(staged, path)
	}
	if err != nil {
		_ = os.Remove(staged) // failing that, the next attempt writes over it
		return err
	}
	return os.Remove(pending)
}

// prune deletes the finished files that are too old, or too many for their series.
func (a *archive) prune(files []ownFile) (err error) {
	type finished struct {
		ownFile
		written time.Time
	}
	var all []finished
	for _, f := range files {
		if info, isAllowed := a.allows(f.path); isAllowed && !f.isCurrent {
			all = append(all, finished{f, info.ModTime()})
		}
	}
	slices.SortFunc(all, func(x, y finished) int { return cmp.Or(y.written.Compare(x.written), cmp.Compare(y.path, x.path)) })
	newer := map[string]int{}
	for _, f := range all {
		if a.keepFiles > 0 && newer[f.series] >= a.keepFiles || a.keepFor > 0 && time.Since(f.written) > a.keepFor {
			err = cmp.Or(err, os.Remove(f.path))
		}
		newer[f.series]++
	}
	return err
}
