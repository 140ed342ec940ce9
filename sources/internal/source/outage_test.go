package source_test

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/rulego/rulego/api/types"
	"github.com/stretchr/testify/assert"

	"github.com/weirsql/weir/components/streamdecode"
	"github.com/weirsql/weir/internal/rulehost"
	"github.com/weirsql/weir/internal/testchain"
	"github.com/weirsql/weir/sources/internal/sourcetest"
)

func TestWithNoSQLNodeASourceWaitsOutTheOutageOfAStockSink(t *testing.T) {
	t.Parallel()
	for name, before := range map[string][]testchain.Node{
		"alone":           nil,
		"after a decoder": {{Type: streamdecode.Type}, {Type: "jsTransform"}},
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

func TestAnOutageDoesNotRepeatTheWriteOfAnEarlierNode(t *testing.T) {
	t.Parallel()
	var writes atomic.Int64
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/away" {
			w.WriteHeader(http.StatusServiceUnavailable)
		} else {
			writes.Add(1)
		}
	}))
	defer web.Close()
	s := newServer(t)
	setup := s.setup(nil)
	for _, path := range []string{"/up", "/away"} {
		setup.Nodes = append(setup.Nodes, testchain.Node{Type: "restApiCall", Keys: keys{"restEndpointUrlPattern": web.URL + path, "requestMethod": "POST"}})
	}
	chain := sourcetest.Start(t, setup)
	s.publish("t", `{"n":1}`, `{"n":2}`)
	chain.AwaitSource(taken(2))
	assert.EqualValues(t, 2, writes.Load())
	assert.Zero(t, chain.Source().Retries)
}

func TestAMessageThatSpeaksOfAnOutageHoldsNothingUp(t *testing.T) {
	t.Parallel()
	for name, failure := range map[string]quoter{
		"a stock node's error quotes it": {kind: "test/quoter"},
		"a node of Weir's refuses it":    {kind: "x/streamQuoter", cause: io.ErrUnexpectedEOF},
	} {
		rulehost.Register(&failure)
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newServer(t)
			setup := s.setup(nil)
			setup.Nodes = []testchain.Node{{Type: failure.kind}}
			chain := sourcetest.Start(t, setup)
			s.publish("t", `{"alarm":"connection lost"}`, `{"n":2}`)
			chain.AwaitSource(taken(2))
			assert.Equal(t, []string{`{"n":2}`}, sourcetest.Data(chain.Taken()))
			assert.Zero(t, chain.Source().Retries)
		})
	}
}

// quoter fails each alarm with its cause, or else with an error that quotes the alarm.
type quoter struct {
	kind  string
	cause error
}

func (q *quoter) New() types.Node                            { return q }
func (q *quoter) Type() string                               { return q.kind }
func (*quoter) Init(types.Config, types.Configuration) error { return nil }
func (*quoter) Destroy()                                     {}

func (q *quoter) OnMsg(ctx types.RuleContext, msg types.RuleMsg) {
	if strings.Contains(msg.GetData(), "alarm") {
		ctx.TellFailure(msg, cmp.Or(q.cause, fmt.Errorf("duplicate entry %s", msg.GetData())))
		return
	}
	ctx.TellSuccess(msg)
}
