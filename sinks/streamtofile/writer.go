package streamtofile

import (
	"bytes"
	"context"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"github.com/weirsql/weir/internal/connect"
	"github.com/weirsql/weir/internal/sink"
	"github.com/weirsql/weir/internal/stream"
	"github.com/weirsql/weir/sinks/internal/body"
)

const (
	// mostOpen bounds the files that stay open from one batch to the next.
	mostOpen = 64
	// mostHeaderBytes bounds the first line of a CSV file that is continued.
	mostHeaderBytes = 1 << 20
)

type writer struct {
	log       *stream.Log
	resolve   connect.Resolver
	paths     *paths
	isCSV     bool
	columns   []string
	rollBytes int64
	rollEvery time.Duration
	mostRows  int
	// frame is nil for CSV and plain JSON Lines. rotation is nil if files roll only between batches.
	frame    *frame
	rotation *rotation

	// mu keeps the archive from a file that is being written.
	mu      sync.Mutex
	ledger  ledger
	archive archive
	files   map[string]*file
	// template is that of the second datedAt.
	template *sink.Template
	datedAt  int64
	text     []byte
}

// file is one that rows go to.
type file struct {
	*os.File
	info os.FileInfo
	// header is nil unless it is a CSV file that has one, and lacksNewline is set if its last line has no end.
	header       *body.Header
	lacksNewline bool
}

// addition is a batch's rows for one file.
type addition struct {
	path string
	rows []*sink.Row
	// records is empty unless the writer has a rotation.
	records []record
	// from and to are the bounds of their lines in the writer's text.
	from, to int
	// cut is how many bytes at the file's end they replace.
	cut int
}

// Receipt implements [sink.Keeper].
func (w *writer) Receipt(_ context.Context, origin stream.Origin) (sink.Receipt, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	err := w.ledger.open()
	return w.ledger.receipt(origin), err
}

func (w *writer) Write(_ context.Context, batch *sink.Batch) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	err := w.write(batch, time.Now())
	if w.rotation != nil {
		w.rotation.settle(err == nil)
	}
	if err != nil {
		w.closeFiles()
		w.ledger.close()
		_ = w.ledger.open() // which takes back a part of the batch, as the next attempt will if this fails
		return err
	}
	w.archive.start()
	return nil
}

func (w *writer) write(batch *sink.Batch, now time.Time) error {
	if err := w.ledger.open(); err != nil {
		return err
	}
	additions, err := w.plan(batch, now)
	if err != nil {
		return err
	}
	ends := make([]fileEnd, 0, len(additions))
	w.text = w.text[:0]
	for i := range additions {
		a := &additions[i]
		f, err := w.prepare(a, now)
		if w.refuses(a, err) {
			continue
		}
		if err != nil {
			return err
		}
		var replaced []byte
		a.from = len(w.text)
		if w.frame != nil {
			w.text, replaced = w.frame.append(w.text, f, a.records)
		} else {
			w.appendLines(f, a.rows)
		}
		a.to, a.cut = len(w.text), len(replaced)
		end, err := endOf(f, w.text[a.from:a.to], replaced)
		if err != nil {
			return err
		}
		ends = append(ends, end)
	}
	if err := batch.KeepRefused(); err != nil {
		return err
	}
	defer w.letGoOfText()
	return w.ledger.commit(batch.Receipts, ends, func() error {
		for _, a := range additions {
			if err := w.appendTo(a.path, w.text[a.from:a.to], a.cut); err != nil {
				return err
			}
		}
		return nil
	})
}

// plan returns what a batch adds to each file.
func (w *writer) plan(batch *sink.Batch, now time.Time) (planned []addition, _ error) {
	additions := w.split(batch, now)
	if w.rotation == nil {
		return additions, nil
	}
	for _, a := range additions {
		divided, err := w.divide(a, now)
		if err != nil && !w.refuses(&a, err) {
			return nil, err
		}
		planned = append(planned, divided...)
	}
	return planned, nil
}

// refuses does so with an addition's rows, if the error is their fault.
func (w *writer) refuses(a *addition, err error) bool {
	if !w.isRowsFault(err) {
		return false
	}
	for _, row := range a.rows {
		row.Refusal = err
	}
	return true
}

var errIrregular = errors.New("it is not a regular file")

// isRowsFault reports whether the fields of some rows have led to a name that is taken by something else.
func (w *writer) isRowsFault(err error) bool {
	if len(w.paths.template.Fields) == 0 || !errors.Is(err, syscall.ENOTDIR) && !errors.Is(err, syscall.EISDIR) && !errors.Is(err, errIrregular) {
		return false
	}
	root, err := os.Stat(w.paths.root)
	return err == nil && root.IsDir()
}

func (w *writer) letGoOfText() {
	const mostKept = 2 << 20
	if cap(w.text) > mostKept {
		w.text = nil
	}
}

// split refuses the rows that name no file.
func (w *writer) split(batch *sink.Batch, now time.Time) (additions []addition) {
	if w.template == nil || w.paths.hasTime && now.Unix() != w.datedAt {
		w.template, w.datedAt = w.paths.at(now), now.Unix()
	}
	places, last := map[string]int{}, -1
	additionTo := func(path string) *addition {
		if last < 0 || additions[last].path != path {
			var isKnown bool
			last, isKnown = places[path]
			if !isKnown {
				last, places[path] = len(additions), len(additions)
				additions = append(additions, addition{path: path})
			}
		}
		return &additions[last]
	}
	if w.frame != nil {
		for _, part := range w.frame.encoder.Split(batch, w.mostRows, w.pathOf) {
			if text, rows := w.frame.encoder.Encode(part.Rows); len(rows) > 0 {
				a := additionTo(part.To)
				a.rows, a.records = append(a.rows, rows...), append(a.records, record{rows, text})
			}
		}
		return additions
	}
	for row := range batch.Accepted {
		path, err := w.pathOf(row)
		if err != nil {
			row.Refusal = err
			continue
		}
		a := additionTo(path)
		a.rows = append(a.rows, row)
		if w.rotation != nil {
			a.records = append(a.records, record{rows: a.rows[len(a.rows)-1:]})
		}
	}
	return additions
}

func (w *writer) pathOf(row *sink.Row) (string, error) {
	if w.paths.template.IsGo() {
		return w.paths.run(row)
	}
	return pathOf(w.template, row)
}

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

// open returns a file as it is now. It sees that someone has moved, removed or cut the one that was open.
func (w *writer) open(path string) (*file, error) {
	if f := w.files[path]; f != nil {
		info, err := os.Stat(path)
		if err == nil && os.SameFile(info, f.info) && info.Size() >= f.info.Size() {
			f.info = info
			return f, nil
		}
		w.closeFile(path)
	}
	if len(w.files) >= mostOpen {
		w.closeFiles()
	}
	target, err := w.resolve(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if err := os.MkdirAll(filepath.Dir(target), 0o750); err != nil {
		return nil, err
	}
	f := new(file)
	f.File, err = os.OpenFile(target, os.O_RDWR|os.O_APPEND|os.O_CREATE|syscall.O_NONBLOCK, 0o640)
	if err != nil {
		return nil, err
	}
	if err := f.inspect(w.isCSV); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	w.files[path] = f
	return f, nil
}

func (f *file) inspect(isCSV bool) (err error) {
	f.info, err = f.Stat()
	switch {
	case err != nil:
		return err
	case !f.info.Mode().IsRegular():
		return fmt.Errorf("%s: %w", f.Name(), errIrregular)
	case f.info.Size() == 0:
		return nil
	}
	var last [1]byte
	_, err = f.ReadAt(last[:], f.info.Size()-1)
	f.lacksNewline = last[0] != '\n'
	if !isCSV {
		return err
	}
	if names, err := csv.NewReader(io.NewSectionReader(f, 0, mostHeaderBytes)).Read(); err == nil {
		f.header = body.NewHeader(names)
	}
	return err
}

func (w *writer) appendLines(f *file, rows []*sink.Row) {
	if f.lacksNewline {
		w.text, f.lacksNewline = append(w.text, '\n'), false
	}
	if w.isCSV && f.info.Size() == 0 {
		f.header = body.NewHeader(w.columns)
		if len(w.columns) == 0 {
			f.header.Extend(rows)
		}
		w.text = f.header.Append(w.text)
	}
	for _, row := range rows {
		switch {
		case w.isCSV:
			w.text = f.header.AppendRow(w.text, row)
		case bytes.IndexByte(row.JSON, '\n') >= 0 || bytes.IndexByte(row.JSON, '\r') >= 0:
			line := bytes.NewBuffer(w.text)
			_ = json.Compact(line, row.JSON) // it is valid
			w.text = append(line.Bytes(), '\n')
		default:
			w.text = append(append(w.text, row.JSON...), '\n')
		}
	}
}

func (w *writer) appendTo(path string, lines []byte, cut int) (err error) {
	if len(lines) == 0 {
		return nil
	}
	f := w.files[path]
	if f == nil { // the batch has more files than stay open
		f, err = w.open(path)
		if err != nil {
			return err
		}
		defer w.closeFile(path) // whose header is still to come
	}
	if cut > 0 {
		if err := f.Truncate(f.info.Size() - int64(cut)); err != nil {
			return err
		}
	}
	if _, err := f.Write(lines); err != nil {
		return err
	}
	return w.ledger.sync(f)
}

func (w *writer) closeFile(path string) {
	if f := w.files[path]; f != nil {
		_ = f.Close() // each write has had its own error
		delete(w.files, path)
	}
}

func (w *writer) closeFiles() {
	for path := range w.files {
		w.closeFile(path)
	}
}

func (w *writer) Close() {
	w.archive.stop()
	w.mu.Lock()
	defer w.mu.Unlock()
	w.closeFiles()
	w.ledger.close()
}
