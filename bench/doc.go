// Package bench holds Weir's benchmarks, and the tests that compare its results with StreamSQL's.
// docs/performance.md gives the command, the method and the figures.
package bench
