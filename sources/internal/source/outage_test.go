package source_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/weirsql/weir/components/streamdecode"
	"github.com/weirsql/weir/internal/testchain"
	"github.com/weirsql/weir/sources/internal/sourcetest"
)

func TestWithNoSQLNodeASourceWaitsOutTheOutageOfAStockSink(t *testing.T) {
	t.Parallel()
	for name, before := range map[string][]testchain.Node{
		"alone":           nil,
		"after a decoder": {{Type: streamdecode.Type}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var isUp atomic.Bool
			web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				body, _ := io.ReadAll(r.Body)
				switch {
				case !isUp.Load():
					w.WriteHeader(http.StatusServiceUnavailable)
				case string(body) == `{"n":2}`:
					w.WriteHeader(http.StatusBadRequest)
				default:
					_, _ = w.Write(body)
				}
			}))
			defer web.Close()
			s := newServer(t)
			setup := s.setup(nil)
			setup.Nodes = append(before, testchain.Node{Type: "restApiCall", Keys: keys{"restEndpointUrlPattern": web.URL, "requestMethod": "POST"}})
			chain := sourcetest.Start(t, setup)
			s.publish("t", `{"n":1}`, `{"n":2}`, `{"n":3}`)
			chain.AwaitSource(retried)
			committed, _ := s.counts()
			assert.Zero(t, committed)

			isUp.Store(true)
			chain.AwaitSource(taken(3))
			assert.Equal(t, []string{`{"n":1}`, `{"n":3}`}, sourcetest.Data(chain.Taken()), "a message that is itself at fault holds nothing up")
		})
	}
}
