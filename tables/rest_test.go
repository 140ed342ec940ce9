package tables_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/weirsql/weir/internal/testchain"
	_ "github.com/weirsql/weir/tables/rest"
)

func TestAWebServersTableIsFetchedForEachMessage(t *testing.T) {
	var calls atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if call := calls.Add(1); call == 2 || string(body) != "{}" || r.Header.Get("Key") != "secret" {
			w.WriteHeader(http.StatusBadGateway)
		} else {
			fmt.Fprintf(w, `[{"id":"p1","site":%d},{"id":"p2","site":0}]`, call)
		}
	}))
	defer server.Close()
	table := keys{"name": "d", "source": "rest", "url": server.URL, "body": "{}", "headers": keys{"Key": "secret"}, "timeout": patient}
	joining := func(table keys) *testchain.Chain {
		return testchain.Start(t, testchain.Node{Type: "x/streamTransform", Keys: keys{"sql": "SELECT d.site FROM stream s LEFT JOIN d ON s.id = d.id", "tables": []keys{table}}})
	}
	c := joining(table)
	assert.Zero(t, calls.Load())
	assert.Equal(t, `[{"site":1},{"site":null},{"site":0}]`, c.Send(`[{"id":"p1"},{"id":"p3"},{"id":"p2"}]`).Data)
	assert.Equal(t, "lookup", c.Send(`{"id":"p1"}`).Metadata["reason"])
	assert.Equal(t, `{"site":3}`, c.Send(`{"id":"p1"}`).Data)

	c = joining(with(table, "cacheTtl", "1h"))
	assert.Equal(t, []string{`{"site":4}`, `{"site":4}`}, []string{c.Send(`{"id":"p1"}`).Data, c.Send(`{"id":"p1"}`).Data})
}
