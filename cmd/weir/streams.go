package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/adhoc"
	"github.com/weirsql/weir/internal/rowfile"
)

// streamFlags say which stream each row belongs to.
type streamFlags struct {
	inputs namedFiles
	field  string
}

func (s *streamFlags) addTo(cmd *cobra.Command) {
	cmd.Flags().Var(&s.inputs, "input", "the file of one stream; repeat it for each, and they are merged by event time")
	cmd.Flags().StringVar(&s.field, "stream-field", "", "the `FIELD` that names each row's stream, when one input holds them all")
}

// check refuses what is wrong whatever the query. paths holds FILE, if it was given.
func (s *streamFlags) check(paths []string) error {
	switch {
	case len(s.inputs.files) == 0:
		return nil
	case len(paths) > 0:
		return fmt.Errorf("with --input every file needs its stream's name: give --input NAME=%s", paths[0])
	case s.field != "":
		return errors.New("give --input for a file per stream, or --stream-field for one input that holds them all, but not both")
	}
	return nil
}

func (s *streamFlags) options() []engine.Option {
	if s.field == "" {
		return nil
	}
	return []engine.Option{engine.WithStreamField(s.field)}
}

// files returns a file for each of the query's streams, in the query's order,
// or else one file with no name.
func (s *streamFlags) files(query *engine.Query, paths []string) ([]namedFile, error) {
	streams := query.Streams()
	if len(s.inputs.files) == 0 {
		switch {
		case len(streams) > 1 && s.field == "":
			return nil, fmt.Errorf("the query reads %d streams: add --input %s=FILE, or --stream-field FIELD if a field of one input names each row's stream",
				len(streams), strings.Join(streams, "=FILE --input "))
		case len(paths) == 0:
			return []namedFile{{path: stdinPath}}, nil
		}
		return []namedFile{{path: paths[0]}}, nil
	}
	if err := s.inputs.onlyOf(streams, "stream"); err != nil {
		return nil, fmt.Errorf("--input: %w", err)
	}
	files := make([]namedFile, len(streams))
	for i, name := range streams {
		var given bool
		files[i], given = s.inputs.find(name)
		if !given {
			return nil, fmt.Errorf("the stream %q has no input: add --input %s=FILE", name, name)
		}
	}
	return files, nil
}

// layout adds to the flags' layout what the query reads from the file of a stream.
func (s *streamFlags) layout(layout rowfile.Options, query *engine.Query, stream string) rowfile.Options {
	if stream != "" {
		return adhoc.Reading(layout, query, stream)
	}
	layout.StreamField = s.field
	return adhoc.Reading(layout, query, query.Streams()...)
}
