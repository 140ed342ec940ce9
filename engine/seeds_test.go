package engine_test

import (
	"flag"
	"runtime/debug"
	"slices"
	"sync"
	"testing"
)

var seeds = flag.Int("seeds", 0, "how many scenarios each property test tries, if more than its own number")

// seedsOr returns how many scenarios a property test tries.
func seedsOr(t *testing.T, usual int) uint64 {
	t.Helper()
	onOneGoroutine(t)
	return uint64(max(usual, *seeds))
}

// onOneGoroutine leaves a long test to the run without the race detector, which could only slow it.
func onOneGoroutine(t *testing.T) {
	t.Helper()
	if hasRaceDetector() {
		t.Skip("it starts no goroutine")
	}
}

var hasRaceDetector = sync.OnceValue(func() bool {
	build, _ := debug.ReadBuildInfo()
	return slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
})

// The property tests make much garbage beside a small heap, so by default they would spend a fifth of their time collecting it.
func TestMain(m *testing.M) {
	debug.SetGCPercent(800)
	m.Run()
}
