package streamsql

import "time"

// The limits in tests, where the real ones would take long to reach.
const WindowRows, MostWindowRows = 1000, 3000

func init() {
	longestTie, sectionRows, windowRows, mostWindowRows = 1500, 100, WindowRows, MostWindowRows
	shortestRest = 20 * time.Millisecond
}
