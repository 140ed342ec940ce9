package test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/rulego/rulego/api/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir"
	"github.com/weirsql/weir/internal/testchain"
)

func postingTo(url string) node {
	return node{"sink", "restApiCall", keys{"restEndpointUrlPattern": url, "requestMethod": "POST"}}
}

// statusSink is a restApiCall to a server that answers by the body. It counts the requests, and keeps the bodies that it accepts.
type statusSink struct {
	mu       sync.Mutex
	status   func(body string) int
	requests int
	accepted []string
}

func (s *statusSink) start(t *testing.T) *host {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		s.mu.Lock()
		defer s.mu.Unlock()
		s.requests++
		status := s.status(string(body))
		if status/100 == 2 {
			s.accepted = append(s.accepted, string(body))
		}
		w.WriteHeader(status)
	}))
	t.Cleanup(server.Close)
	return start(t, []node{sqlNode(transform, "SELECT id FROM s"), postingTo(server.URL)}, "q Success sink")
}

func (s *statusSink) await(t *testing.T, count int) []string {
	t.Helper()
	var accepted []string
	testchain.Await(t, func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		accepted = s.accepted
		return len(accepted) >= count
	})
	return accepted
}

func TestWhatEachHTTPStatusMeans(t *testing.T) {
	const first, second, third = `{"id":1}`, `{"id":2}`, `{"id":3}`
	for _, status := range []int{200, 201, 202, 204} {
		t.Run(fmt.Sprint(status, " is success"), func(t *testing.T) {
			sink := &statusSink{status: func(string) int { return status }}
			h := sink.start(t)
			h.sendIDs(2)
			assert.Len(t, h.take(types.Success), 2)
			assert.Equal(t, []string{first, second}, sink.await(t, 2))
		})
	}
	for _, status := range []int{401, 403, 404, 408, 429, 500, 502, 503} {
		t.Run(fmt.Sprint(status, " for all is an outage"), func(t *testing.T) {
			t.Parallel()
			sink, triesOfFirst := new(statusSink), 0
			sink.status = func(body string) int {
				if body == first {
					triesOfFirst++
				}
				if triesOfFirst <= 5 {
					return status
				}
				return http.StatusOK
			}
			h := sink.start(t)
			h.sendIDs(3)
			assert.Equal(t, []string{first, second, third}, sink.await(t, 3))
			assert.Zero(t, figuresOf(t, h, "q").DeadLettered)
		})
	}
	for _, status := range []int{400, 403, 404, 413, 422, 500} {
		t.Run(fmt.Sprint(status, " for one is that one's fault"), func(t *testing.T) {
			t.Parallel()
			sink := &statusSink{status: func(body string) int {
				if body == first {
					return status
				}
				return http.StatusOK
			}}
			h := sink.start(t)
			h.sendIDs(3)
			assert.Equal(t, []string{second, third}, sink.await(t, 2))
			letters, err := weir.DeadLetters(h)
			require.NoError(t, err)
			require.Len(t, letters, 1)
			assert.Contains(t, letters[0].Error, fmt.Sprint("HTTP ", status))
		})
	}
}

func TestARedirectThatDropsTheBodyIsNoDelivery(t *testing.T) {
	for status, want := range map[int]struct {
		bodies, deadLetters int
		fault               string
	}{
		http.StatusMovedPermanently:  {fault: "give the node the URL that it leads to"},
		http.StatusFound:             {deadLetters: 1},
		http.StatusSeeOther:          {},
		http.StatusTemporaryRedirect: {bodies: 1},
		http.StatusPermanentRedirect: {bodies: 1},
	} {
		t.Run(fmt.Sprint(status), func(t *testing.T) {
			t.Parallel()
			var bodies atomic.Int64
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if r.URL.Path != "/new" {
					http.Redirect(w, r, "/new", status)
				} else if r.ContentLength > 0 {
					bodies.Add(1)
				}
			}))
			t.Cleanup(server.Close)
			h := start(t, []node{sqlNode(transform, "SELECT id FROM s"), postingTo(server.URL)}, "q Success sink")
			h.sendIDs(1)
			if want.fault != "" {
				testchain.Await(t, func() bool { return strings.Contains(fmt.Sprint(figuresOf(t, h, "q").Fault), want.fault) })
				assert.Equal(t, 1, figuresOf(t, h, "q").BacklogRows)
				return
			}
			testchain.Await(t, func() bool { return figuresOf(t, h, "q").BacklogRows == 0 })
			assert.Equal(t, want.deadLetters, figuresOf(t, h, "q").DeadLetters)
			assert.EqualValues(t, want.bodies, bodies.Load())
		})
	}
}

func TestAResultThatCanNeverBeSentHoldsUpNoOther(t *testing.T) {
	const good = `{"id":2,"text":"fine"}`
	for name, c := range map[string]struct {
		text   string
		before []node
	}{
		"a line end in a header":         {text: `a\nb`},
		"a body at which it hangs up":    {text: strings.Repeat("x", 20_000)},
		"a script that quotes an outage": {"connection refused", []node{{"script", "jsTransform", keys{"jsScript": "if (msg.id == 1) { throw msg.text; } return {msg: msg, metadata: metadata, msgType: msgType};"}}}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var accepted atomic.Int64
			server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
				if r.ContentLength > 10_000 {
					panic(http.ErrAbortHandler)
				}
				accepted.Add(1)
			}))
			t.Cleanup(server.Close)
			nodes := append([]node{sqlNode(transform, "SELECT id, text FROM s")}, c.before...)
			nodes = append(nodes, postingTo(server.URL).with("headers", keys{"X-Text": "${msg.text}"}))
			var connections []string
			for i, next := range nodes[1:] {
				connections = append(connections, nodes[i].ID+" Success "+next.ID)
			}
			h := start(t, nodes, connections...)
			h.send(`{"id":1,"text":"`+c.text+`"}`, good)
			testchain.Await(t, func() bool { return figuresOf(t, h, "q").BacklogRows == 0 })
			assert.Equal(t, 1, figuresOf(t, h, "q").DeadLetters)
			assert.EqualValues(t, 1, accepted.Load())
		})
	}
}
