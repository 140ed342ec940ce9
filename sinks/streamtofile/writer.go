package streamtofile

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/weirsql/weir/internal/connect"
	"github.com/weirsql/weir/internal/sink"
	"github.com/weirsql/weir/internal/stream"
	"github.com/weirsql/weir/sinks/internal/body"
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

func (w *writer) Close() {
	w.archive.stop()
	w.mu.Lock()
	defer w.mu.Unlock()
	w.closeFiles()
	w.ledger.close()
}
