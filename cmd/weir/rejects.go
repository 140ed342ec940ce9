package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/weirsql/weir/cmd/weir/internal/output"
	"github.com/weirsql/weir/engine"
)

// rejects counts rejected rows by reason, and can keep them all in a file.
type rejects struct {
	tallies []tally // in order of first appearance

	file     *os.File
	buffered *bufio.Writer
}

type tally struct {
	reason engine.Reason
	count  int64
	first  string
}

// rejectedRow is a line of the file.
type rejectedRow struct {
	Reason engine.Reason `json:"reason"`
	Error  string        `json:"error"`
	File   string        `json:"file,omitempty"`
	Line   int           `json:"line,omitempty"`
	Row    any           `json:"row"` // as JSON if it is, otherwise as text
}

// place is where a row starts. The zero place is that of a result.
type place struct {
	file string // empty where there is only the one input
	line int
}

func (p place) String() string {
	switch {
	case p.line == 0:
		return "among the rows that the query made"
	case p.file == "":
		return fmt.Sprintf("on line %d", p.line)
	}
	return fmt.Sprintf("on line %d of %s", p.line, p.file)
}

// openRejects creates the file at path, if there is one, unless that would
// destroy an input, a table or the SQL.
func openRejects(path string, read []*input, sqlPath string) (*rejects, error) {
	if path == "" {
		return &rejects{}, nil
	}
	if existing, err := os.Stat(path); err == nil && existing.Mode().IsRegular() {
		sql, _ := os.Stat(sqlPath) // SameFile is false of nil
		if os.SameFile(existing, sql) || slices.ContainsFunc(read, func(in *input) bool { return os.SameFile(existing, in.info) }) {
			return nil, fmt.Errorf("--rejects would overwrite %s, which the query reads", path)
		}
	}
	file, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	return &rejects{file: file, buffered: bufio.NewWriter(file)}, nil
}

func (r *rejects) add(rejection engine.Rejection, where place) error {
	i := slices.IndexFunc(r.tallies, func(t tally) bool { return t.reason == rejection.Reason })
	if i < 0 {
		i = len(r.tallies)
		r.tallies = append(r.tallies, tally{reason: rejection.Reason, first: where.String() + ": " + describe(rejection.Err.Error(), string(rejection.Row))})
	}
	r.tallies[i].count++
	if r.file == nil {
		return nil
	}

	entry := rejectedRow{Reason: rejection.Reason, Error: rejection.Err.Error(), File: where.file, Line: where.line}
	if json.Valid(rejection.Row) && utf8.Valid(rejection.Row) {
		entry.Row = json.RawMessage(rejection.Row)
	} else if len(rejection.Row) > 0 {
		entry.Row = string(rejection.Row)
	}
	encoder := json.NewEncoder(r.buffered)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(entry)
}

func (r *rejects) any() bool { return len(r.tallies) > 0 }

func (r *rejects) flush() error {
	if r.file == nil {
		return nil
	}
	return r.buffered.Flush()
}

func (r *rejects) close(toDisk bool) error {
	if r.file == nil {
		return nil
	}
	err := r.buffered.Flush()
	if toDisk && err == nil {
		err = syncIfRegular(r.file)
	}
	return errors.Join(err, r.file.Close())
}

func (r *rejects) summarize(stderr io.Writer) {
	for _, t := range r.tallies {
		note(stderr, "%s rejected as %s, first %s", counted(t.count, "row"), t.reason, t.first)
	}
	if r.file == nil && slices.ContainsFunc(r.tallies, func(t tally) bool { return t.count > 1 }) {
		note(stderr, "--rejects FILE keeps every rejected row")
	}
}

// describe puts the start of a row under what is wrong with it.
func describe(problem, row string) string {
	const shownRunes = 120
	problem = output.Printable(problem)
	if row == "" {
		return problem
	}
	shown := fmt.Sprintf("%.*s", shownRunes, row)
	if len(shown) < len(row) {
		shown += "…"
	}
	return problem + "\n    " + output.Printable(strings.ToValidUTF8(shown, "\ufffd"))
}
