package main

import (
	"errors"
	"fmt"
	"io"

	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/rowfile"
)

// loadTable fills a table from a file. One bad row is an error, since a table
// that lacked it would give wrong results for good rows.
func loadTable(table *engine.Table, in *input, rows *rowfile.Reader, stderr io.Writer) error {
	var (
		lines   []int
		readErr error
	)
	err := table.Replace(func(yield func(engine.Row) bool) {
		for {
			row, err := rows.Next()
			switch {
			case errors.Is(err, io.EOF):
			case err != nil:
				readErr = err
			case row.Fault != nil:
				readErr = badRow(row.Line, row.Fault, row.JSON)
			default:
				lines = append(lines, row.Line)
				if yield(engine.Row{JSON: row.JSON}) {
					continue
				}
			}
			return
		}
	})
	var rejection engine.Rejection
	switch {
	case errors.As(err, &rejection):
		return badRow(lines[rejection.Index], rejection.Err, rejection.Row)
	case err != nil:
		return err
	case readErr == nil && len(lines) == 0:
		note(stderr, "%s: the table has no rows, so nothing matches it", in.name)
	}
	return readErr
}

func badRow(line int, fault error, row []byte) error {
	return fmt.Errorf("line %d: %s", line, describe(fault.Error(), string(row)))
}
