package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"

	"github.com/spf13/cobra"
)

func addDataFlag(cmd *cobra.Command, path *string) {
	cmd.Flags().StringVar(path, "data", "", "the place for data is `DIR`; by default $STATE_DIRECTORY, or else weir in $XDG_STATE_HOME or ~/.local/state")
}

// dataDir returns the place for data: the one that was given, or else the usual one.
func dataDir(given string) (string, error) {
	if given != "" {
		return given, nil
	}
	if fromSystemd := filepath.SplitList(os.Getenv("STATE_DIRECTORY")); len(fromSystemd) > 0 {
		return fromSystemd[0], nil
	}
	if stateHome := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(stateHome) { // its specification says to ignore a relative one
		return filepath.Join(stateHome, "weir"), nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", err
	}
	return filepath.Join(home, ".local", "state", "weir"), nil
}

// writableDataDir is dataDir for a run. It returns "" after a warning if the usual place cannot be written.
func writableDataDir(given string, stderr io.Writer) (string, error) {
	path, err := dataDir(given)
	if err == nil {
		err = tryWriting(path)
	}
	switch {
	case err == nil:
		return path, nil
	case given != "":
		return "", fmt.Errorf("--data: %w", err)
	}
	note(stderr, "warning: there is no place for data, so a crash loses open windows and undelivered results; give one with --data: %v", err)
	return "", nil
}

func tryWriting(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	trial, err := os.CreateTemp(dir, ".trial")
	if errors.Is(err, syscall.ENOSPC) { // state that is there must still be opened, and input then waits for room
		return nil
	}
	if err != nil {
		return err
	}
	return errors.Join(trial.Close(), os.Remove(trial.Name()))
}
