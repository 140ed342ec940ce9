package tables

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/weirsql/weir/internal/keys"
	"github.com/weirsql/weir/internal/rowfile"
)

const (
	// defaultMaxBytes suits a gateway: indexed, short rows take seven times their size as JSON.
	defaultMaxBytes = 4 << 20
	// longestRetry keeps a brief outage from leaving a table stale for a whole interval.
	longestRetry = time.Minute
)

// origin is where a table's text comes from.
type origin interface {
	// read gives the text to consume, and fails if it may not have been whole.
	read(ctx context.Context, consume func(io.Reader) error) error
	// String is fit for a log, and ends with the file's extension.
	String() string
}

// fetched is a table that is read again at intervals.
type fetched struct {
	name           string
	table          *whole
	origin         origin
	layout         rowfile.Options
	fields         []string
	optionalFields []string
	allFields      bool
	maxBytes       int64
	refresh        time.Duration
	warn           func(text string)

	loadedAt time.Time
	notes    []string // about the copy in use
}

func (s *Set) declareFetched(c *config, from origin) (err error) {
	name := c.Name
	f := &fetched{
		name: name, table: s.newTable(name), origin: from,
		maxBytes: cmp.Or(c.MaxBytes, defaultMaxBytes),
		warn:     func(text string) { s.warnOf(name, text) },
	}
	f.layout, err = c.layout()
	if err != nil {
		return err
	}
	if f.maxBytes < 0 {
		return errors.New("maxBytes cannot be negative")
	}
	f.refresh, err = keys.Duration("refresh", c.Refresh, "1h")
	if err != nil {
		return err
	}
	s.fetched = append(s.fetched, f)
	return nil
}

func (c *config) layout() (layout rowfile.Options, err error) {
	layout = rowfile.Options{Format: rowfile.Format(c.Format), HeaderLine: c.HeaderLine, HasKeys: true}
	layout.Columns, layout.Headerless, layout.CellsAsText = c.Fields, len(c.Fields) > 0, c.CellsAsText
	if layout.Headerless && c.HeaderLine != 0 {
		return layout, errors.New("fields is for a file with no header, so it cannot go with headerLine")
	}
	if layout.Format != "" && layout.Format != rowfile.JSON && layout.Format != rowfile.CSV {
		return layout, fmt.Errorf("format is %q, and must be %s or %s", c.Format, rowfile.JSON, rowfile.CSV)
	}
	if c.HeaderLine < 0 {
		return layout, errors.New("headerLine counts from 1")
	}
	if c.Delimiter != "" {
		layout.Delimiter, err = rowfile.ParseDelimiter(c.Delimiter)
		if err != nil {
			return layout, fmt.Errorf("delimiter is %q: %w", c.Delimiter, err)
		}
	}
	if c.Decimal != "" {
		layout.DecimalMark, err = rowfile.ParseDecimal(c.Decimal)
		if err != nil {
			return layout, fmt.Errorf("decimal is %q: %w", c.Decimal, err)
		}
	}
	return layout, nil
}

// load replaces the table's rows, or else leaves them as they are.
func (f *fetched) load(ctx context.Context, guard Guard) error {
	var rows contents
	layout := f.layout
	layout.Name, layout.Fields, layout.OptionalFields, layout.AllFields = f.origin.String(), f.fields, f.optionalFields, f.allFields
	err := f.origin.read(ctx, func(text io.Reader) error {
		return rows.read(text, layout, f.maxBytes)
	})
	err = cmp.Or(err, ctx.Err())
	if err == nil {
		err = f.table.update(rows.all, guard)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", f.origin, err)
	}
	for _, note := range rows.notes {
		if !slices.Contains(f.notes, note) {
			f.warn(note)
		}
	}
	f.loadedAt, f.notes = time.Now(), rows.notes
	return nil
}

func (f *fetched) keepFresh(ctx context.Context, guard Guard, failed func(table string, err error)) {
	timer := time.NewTimer(f.refresh - time.Since(f.loadedAt))
	defer timer.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-timer.C:
		}
		wait := f.refresh
		if err := f.load(ctx, guard); err != nil && ctx.Err() == nil {
			failed(f.name, err)
			wait = min(wait, longestRetry)
		}
		timer.Reset(wait)
	}
}
