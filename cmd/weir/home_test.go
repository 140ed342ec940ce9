package main

import (
	"fmt"
	"os"
	"testing"

	"github.com/weirsql/weir/internal/testserver"
)

// TestMain keeps the tests out of the user's own place for data.
func TestMain(m *testing.M) {
	os.Exit(runWithOwnData(m))
}

func runWithOwnData(m *testing.M) int {
	defer testserver.StopShared()
	dir, err := os.MkdirTemp("", "weir-data")
	if err == nil {
		defer os.RemoveAll(dir)
		err = os.Setenv("STATE_DIRECTORY", dir)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return m.Run()
}
