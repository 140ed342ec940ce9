package main

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/statedir"
)

const snapshotName = "query.state"

// savedState is the directory of --state, which is locked until close. It is nil without the flag.
type savedState struct{ dir *statedir.Dir }

func openState(path string, query *engine.Query) (*savedState, error) {
	if path == "" {
		return nil, nil
	}
	if err := query.CheckSnapshot(); err != nil {
		return nil, fmt.Errorf("--state: %w", err)
	}
	dir, err := statedir.Open(statedir.System, path)
	if err != nil {
		return nil, fmt.Errorf("--state: %w", err)
	}
	return &savedState{dir}, nil
}

func (s *savedState) close() {
	if s != nil {
		_ = s.dir.Close() // the end of the process unlocks it too
	}
}

// restore returns nil if there is nothing to resume from. The pipeline is that of the query which saved the state.
func (s *savedState) restore(query *engine.Query, sink engine.Sink, limits engine.Limits, stderr io.Writer) (pipeline *engine.Pipeline, err error) {
	if s == nil {
		return nil, nil
	}
	_, err = s.dir.Load(snapshotName, func(r io.Reader) (err error) {
		pipeline, err = query.RestoreFormer(r, sink, limits)
		return err
	})
	if setAside := new(statedir.SetAsideError); errors.As(err, &setAside) {
		note(stderr, "%v; the query starts afresh", err)
	} else if err != nil {
		return nil, fmt.Errorf("--state: %w", err)
	}
	return pipeline, nil
}

// save first puts the results on the disk, since the new state no longer holds them.
func (s *savedState) save(pipeline *engine.Pipeline, results io.Writer) error {
	err := syncIfRegular(results)
	if err == nil {
		err = s.dir.Replace(snapshotName, pipeline.Snapshot)
	}
	if err != nil {
		return fmt.Errorf("the state was not saved, and is as it was before this run: %w", err)
	}
	return nil
}

func syncIfRegular(w io.Writer) error {
	if file, ok := w.(*os.File); ok {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			return file.Sync()
		}
	}
	return nil
}
