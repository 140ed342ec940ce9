package streamredis_test

import (
	"testing"

	"github.com/weirsql/weir/internal/testserver"
	"github.com/weirsql/weir/sources/internal/sourcetest"
)

func TestNoStreamOfABacklogMakesAnothersRowsLate(t *testing.T) {
	t.Parallel()
	const minutes = 50
	server := testserver.Redis(t)
	client := testserver.RedisClient(t, server)
	// The second has twice the rows in each minute, so it falls behind.
	add(t, client, "a", 0, 60*minutes+1)
	for n := range 60*minutes + 1 {
		add(t, client, "b", n, n+1)
		add(t, client, "b", n, n+1)
	}
	reading := setup(keys{"url": server.URL, "group": "g"}, "a b idle")
	sourcetest.Start(t, reading.Windowing()).AssertWholeMinutes(minutes, 3)
}
