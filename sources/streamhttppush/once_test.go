package streamhttppush

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/components/metrics"
	"github.com/weirsql/weir/internal/testchain"
	"github.com/weirsql/weir/internal/testserver"
	"github.com/weirsql/weir/sources/internal/sourcetest"
)

// postWithKey returns the status of the answer to the row n, or 0 if there is none.
func postWithKey(url, key string, n int) int {
	request, _ := http.NewRequest(http.MethodPost, "http://"+url, strings.NewReader(fmt.Sprintf(`{"n":%d}`, n)))
	request.Header.Set("Idempotency-Key", key)
	answer, err := client.Do(request)
	if err != nil {
		return 0
	}
	defer answer.Body.Close()
	return answer.StatusCode
}

func TestARepeatHasTheSameKeyPathAndBody(t *testing.T) {
	t.Parallel()
	address := testserver.FreeAddress(t)
	c := start(t, serving(address, nil, "/{site}"))
	var clients sync.WaitGroup
	for range 8 {
		clients.Go(func() { assert.Equal(t, http.StatusOK, postWithKey(address+"/a", "k", 1)) })
	}
	clients.Wait()
	assert.Len(t, c.Taken(), 1)
	assert.Equal(t, int64(7), c.Source().Repeats)

	postWithKey(address+"/a", "other", 1)
	postWithKey(address+"/b", "k", 1)
	postWithKey(address+"/a", "k", 2)
	postWithKey(address+"/a", "", 1)
	postWithKey(address+"/a", "", 1)
	assert.Len(t, c.Taken(), 6)
}

func TestARequestThatIsSentAgainAfterA503CountsOnceInEachChain(t *testing.T) {
	t.Parallel()
	address := testserver.FreeAddress(t)
	steady, stopping := start(t, serving(address, nil, "/in")), start(t, serving(address, nil, "/in"))
	stopping.Refuse("overloaded")
	answered := make(chan int)
	go func() { answered <- postWithKey(address+"/in", "k", 1) }()
	stopping.AwaitSource(func(s metrics.Source) bool { return s.Retries > 0 })
	stopping.Close()
	require.Equal(t, http.StatusServiceUnavailable, <-answered)

	restarted := start(t, serving(address, nil, "/in"))
	assert.Equal(t, http.StatusOK, postWithKey(address+"/in", "k", 1))
	assert.Len(t, steady.Taken(), 1)
	assert.Len(t, restarted.Taken(), 1)
}

func TestRequestsCountOnceWhereverACrashFindsThem(t *testing.T) {
	t.Parallel()
	address, data := testserver.FreeAddress(t), t.TempDir()
	setup := serving(address, nil, "/in")
	deliver := func(n int) int { return postWithKey(address+"/in", fmt.Sprint("k", n), n) }
	crashDuring := func(c *sourcetest.Chain, n int) {
		answered := make(chan int)
		go func() { answered <- deliver(n) }()
		c.AwaitSource(func(s metrics.Source) bool { return s.Retries > 0 })
		data = sourcetest.CrashCopy(t, data)
		c.Close()
		require.NotEqual(t, http.StatusOK, <-answered)
	}

	// The first is answered. The second never reaches the counting node, and the third does, but has no answer.
	c := start(t, setup.Counting(data, "log"))
	require.Equal(t, http.StatusOK, deliver(1))
	c.Close()
	refusing := setup.Counting(data, "log")
	refusing.Nodes = []testchain.Node{{Type: sourcetest.RefuserType}}
	crashDuring(start(t, refusing), 2)
	c = sourcetest.StartWithARefusingSibling(t, setup.Counting(data, "log"))
	c.AwaitSource(sourcetest.Connected)
	crashDuring(c, 3)

	c = start(t, setup.Counting(data, "log"))
	for _, n := range []int{4, 3, 2, 1, 3, 2, 5} {
		require.Equal(t, http.StatusOK, deliver(n))
	}
	assert.Equal(t, sourcetest.TallyOf(1, 6), c.AwaitTally(5))
}

func TestKeysOutlastReloads(t *testing.T) {
	t.Parallel()
	address, data := testserver.FreeAddress(t), t.TempDir()
	c := start(t, serving(address, nil, "/in").Counting(data, "log"))
	n := 0
	for _, setup := range []sourcetest.Setup{
		serving(address, nil, "/in"), serving(address, nil, "/in", "/more"), serving(address, keys{"maxReconnectInterval": "1s"}, "/in"),
	} {
		var posting sync.WaitGroup
		posting.Go(func() {
			for range 10 {
				n++
				assert.Equal(t, http.StatusOK, postWithKey(address+"/in", "k", n))
				assert.Equal(t, http.StatusOK, postWithKey(address+"/in", "k", 1+n/2))
			}
		})
		c.Replace(setup.Counting(data, "log"))
		posting.Wait()
	}
	assert.Equal(t, sourcetest.TallyOf(1, n+1), c.AwaitTally(n))
}

// The fixture is what a crash left of an endpoint whose chain had taken the request 1, and had 2 under way.
func TestStoredKeysOpen(t *testing.T) {
	t.Parallel()
	address, data := testserver.FreeAddress(t), t.TempDir()
	require.NoError(t, os.CopyFS(filepath.Join(data, "test", "in.source"), os.DirFS("testdata/keys2")))
	c := start(t, serving(address, nil, "/in").Counting(data, "log"))
	for _, n := range []int{3, 2, 1, 2, 4} {
		require.Equal(t, http.StatusOK, postWithKey(address+"/in", fmt.Sprint("k", n), n))
	}
	assert.Equal(t, sourcetest.TallyOf(2, 5), c.AwaitTally(4))
}
