package host

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir"
	"github.com/weirsql/weir/host/variables"
	"github.com/weirsql/weir/internal/testchain"
	"github.com/weirsql/weir/internal/testserver"
	_ "github.com/weirsql/weir/sources/streamhttppush"
)

func TestAPushEndpointThatIsEditedRefusesAndLosesNothing(t *testing.T) {
	address := testserver.FreeAddress(t)
	folder, err := OpenFolder(t.TempDir(), variables.Environment{}, Outcomes{Results: func([]byte) {}}, io.Discard)
	require.NoError(t, err)
	defer folder.Close()
	_, err = folder.Reload()
	require.NoError(t, err)
	save := func(seconds int) {
		require.NoError(t, folder.Save("c", fmt.Appendf(nil, `{"ruleChain": {"id": "c", "root": true}, "metadata": {
			"endpoints": [{"id": "in", "type": "endpoint/streamHttpPush", "configuration": {"server": %q, "maxReconnectInterval": %d},
				"routers": [{"from": {"path": "/in"}, "to": {"path": "c:q"}}]}],
			"nodes": [{"id": "q", "type": "x/streamTransform", "configuration": {"sql": "SELECT a FROM stream"}}]}}`, address, seconds)))
	}
	save(1)
	var posts atomic.Int64
	var isOver atomic.Bool
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		for ; !isOver.Load(); posts.Add(1) {
			if answer, err := http.Post("http://"+address+"/in", "", strings.NewReader(`{"a":1}`)); assert.NoError(t, err) {
				body, _ := io.ReadAll(answer.Body)
				assert.Equal(t, "ok", string(body))
				answer.Body.Close()
			}
		}
	}()
	for seconds := 2; seconds <= 3; seconds++ {
		save(seconds)
		before := posts.Load()
		testchain.Await(t, func() bool { return posts.Load() > before+5 })
	}
	isOver.Store(true)
	<-ended
	running, _ := folder.Pool().Get("c")
	assert.Equal(t, posts.Load(), weir.Metrics(running)[0].In)
}
