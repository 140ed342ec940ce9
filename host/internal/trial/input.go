package trial

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/adhoc"
	"github.com/weirsql/weir/internal/rawjson"
	"github.com/weirsql/weir/internal/rowfile"
)

// input is a request's rows, text or steps, all as steps.
type input struct {
	guard *Guard
	steps []step
	bytes int
	// interval passes between two rows that are not given as steps.
	interval time.Duration
	// reader is nil unless the input is text. notes are what it has said.
	reader *rowfile.Reader
	notes  []string
}

// step is a Step that has been checked.
type step struct {
	Step
	wait time.Duration
	// fault is why a line of text is no row. Row then holds that line.
	fault error
}

func (s *step) hasRow() bool { return s.Row != nil || s.fault != nil }

func readInput(guard *Guard, r *Request, query *engine.Query) (*input, error) {
	interval, err := parseSpan("interval", r.Interval)
	if err != nil {
		return nil, err
	}
	in := &input{guard: guard, interval: interval}
	hasRows, hasSteps, hasText := isGiven(r.Rows), isGiven(r.Steps), r.Text != ""
	streams := query.Streams()
	switch {
	case hasRows && hasSteps, hasRows && hasText, hasSteps && hasText:
		return nil, errors.New("give only one of rows, text and steps")
	case hasSteps:
		err = in.readSteps(r.Steps)
	case hasRows:
		err = in.readRows(r.Rows)
	case hasText:
		err = in.readText(r.Text, adhoc.Reading(rowfile.Options{StreamField: r.StreamField}, query, streams...))
	}
	if err == nil && len(streams) > 1 && len(in.steps) > 0 && !hasSteps && r.StreamField == "" {
		err = fmt.Errorf("the query reads the streams %s: give streamField, the field that names each row's stream, or steps that each have a stream", strings.Join(streams, ", "))
	}
	return in, err
}

func (in *input) add(s step) error {
	in.guard.check(0)
	in.bytes += len(s.Row)
	switch {
	case len(in.steps) == mostRows:
		return tooLarge("the input is over a trial's limit of %d rows or steps", mostRows)
	case in.bytes > mostInputBytes:
		return tooLarge("the rows, as JSON, are over a trial's limit of %d MiB", mostInputBytes>>20)
	}
	in.steps = append(in.steps, s)
	return nil
}

func (in *input) addRow(row []byte, fault error) error {
	s := step{Step: Step{Row: row}, fault: fault}
	if len(in.steps) > 0 {
		s.wait = in.interval
	}
	return in.add(s)
}

func (in *input) readRows(array json.RawMessage) error {
	if array[0] != '[' {
		return errors.New("rows must be an array")
	}
	for row := range rawjson.Elements(array) {
		if err := in.addRow(row, nil); err != nil {
			return err
		}
	}
	return nil
}

func (in *input) readSteps(array json.RawMessage) error {
	if array[0] != '[' {
		return errors.New("steps must be an array")
	}
	for text := range rawjson.Elements(array) {
		s, err := parseStep(text)
		if err != nil {
			return fmt.Errorf("step %d: %w", len(in.steps), err)
		}
		if err := in.add(s); err != nil {
			return err
		}
	}
	return nil
}

func parseStep(text []byte) (s step, err error) {
	if err := Decode(text, &s.Step); err != nil {
		return s, err
	}
	if !s.hasRow() && s.Wait == "" && s.At.IsZero() && !s.Flush {
		return s, errors.New("it needs one of row, wait, at and flush")
	}
	s.wait, err = parseSpan("wait", s.Wait)
	return s, err
}

func (in *input) readText(text string, layout rowfile.Options) error {
	layout.Note = func(note string) { in.notes = append(in.notes, note) }
	in.reader = rowfile.NewReader(strings.NewReader(text), layout)
	for {
		row, err := in.reader.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return fmt.Errorf("text: %w", err)
		}
		if err := in.addRow(bytes.Clone(row.JSON), row.Fault); err != nil {
			return err
		}
	}
}
