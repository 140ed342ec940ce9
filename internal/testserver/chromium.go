package testserver

import "testing"

// Chromium returns the path of that browser.
func Chromium(tb testing.TB) string {
	tb.Helper()
	return find(tb, "chromium", "apt-get install chromium")
}
