package sinks

import (
	"compress/gzip"
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rulego/rulego/api/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir"
	"github.com/weirsql/weir/internal/testchain"
	"github.com/weirsql/weir/internal/testserver"
	"github.com/weirsql/weir/sinks/streamtohttp"
)

type request struct {
	uri, body, key string
	status         int
	at             time.Time
}

type server struct {
	url      string
	mu       sync.Mutex
	requests []request
}

// serve takes the status for each request, of which it is told how many have come before.
func serve(t *testing.T, answer func(r *request, earlier int, header http.Header) int) *server {
	t.Helper()
	s := new(server)
	running := httptest.NewServer(s.handler(t, answer))
	t.Cleanup(running.Close)
	s.url = running.URL
	return s
}

func (s *server) handler(t *testing.T, answer func(r *request, earlier int, header http.Header) int) http.Handler {
	t.Helper()
	return http.HandlerFunc(func(w http.ResponseWriter, in *http.Request) {
		var content io.Reader = in.Body
		if in.Header.Get("Content-Encoding") == "gzip" {
			content, _ = gzip.NewReader(in.Body)
		}
		body, err := io.ReadAll(content)
		assert.NoError(t, err)
		s.mu.Lock()
		defer s.mu.Unlock()
		r := request{uri: in.RequestURI, body: string(body), key: in.Header.Get("Idempotency-Key"), at: time.Now()}
		r.status = answer(&r, len(s.requests), w.Header())
		s.requests = append(s.requests, r)
		w.WriteHeader(r.status)
	})
}

func accepts(*request, int, http.Header) int { return http.StatusNoContent }

func (s *server) sink(path string, k keys) testchain.Node {
	k["url"] = s.url + path
	return testchain.Node{Type: streamtohttp.Type, Keys: k}
}

func (s *server) all() []request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

func (s *server) taken() (texts []string) {
	for _, r := range s.all() {
		if r.status < http.StatusMultipleChoices {
			texts = append(texts, r.uri+" "+r.body)
		}
	}
	return texts
}

func TestEachBody(t *testing.T) {
	const rows = `[{"d":"a b","v":22,"note":"x\"\\","ts":1740816000000},{"d":"=c","v":1.5e6,"on":true,"note":null,"ts":1740816000001}]`
	for _, test := range []struct {
		keys keys
		want []string
	}{
		{keys{"gzip": true}, []string{rows}},
		{keys{"format": "csv", "columns": []string{"v", "d"}}, []string{"v,d\n22,a b\n1.5e6,'=c\n"}},
		{keys{"format": "csv", "batchSize": 1}, []string{"d,v,note,ts\na b,22,\"x\"\"\\\",1740816000000\n", "d,v,on,note,ts\n'=c,1.5e6,true,,1740816000001\n"}},
		{keys{"format": "influx", "measurement": "m,1", "tags": []string{"d"}, "time": "ts"},
			[]string{`m\,1,d=a\ b v=22,note="x\"\\" 1740816000000000000` + "\n" + `m\,1,d=\=c v=1.5e6,on=true 1740816000001000000` + "\n"}},
		{keys{"template": `{{json .d}} {{.v}} {{gt .v 100.0}}`, "each": "row"}, []string{`"a b" 22 false`, `"=c" 1500000 true`}},
		{keys{"template": `{{range .}}{{printf "%.1f;" .v}}{{end}}`}, []string{"22.0;1500000.0;"}},
	} {
		s := serve(t, accepts)
		c := testchain.Start(t, s.sink("/", test.keys))
		require.Equal(t, types.Success, c.Send(rows).Relation, c.Log())
		assert.Equal(t, "/ "+strings.Join(test.want, "/ "), strings.Join(s.taken(), ""))
	}
}

func TestARowThatHasNoBodyIsRefusedAlone(t *testing.T) {
	for want, k := range map[string]keys{
		"/ m,d=a v=1\n": {"format": "influx", "measurement": "m", "tags": "d"},
		"/ 1":           {"template": "{{range .}}{{.v}}{{end}}"},
	} {
		s := serve(t, accepts)
		assert.Equal(t, `[{"d":"b\nm v=2"}]`, testchain.Start(t, s.sink("/", k)).Send(`[{"d":"a","v":1},{"d":"b\nm v=2"}]`).Data)
		assert.Equal(t, []string{want}, s.taken())
	}
}

func TestARowsTextStaysInItsPartOfTheURL(t *testing.T) {
	s := serve(t, accepts)
	c := testchain.Start(t, s.sink("/d/${msg.d}?at=${msg.at}", keys{"each": "row"}))
	assert.Equal(t, `[{"d":"..","at":1}]`, c.Send(`[{"d":"../a?b#c","at":"x&y=1"},{"d":"..","at":1}]`).Data)
	assert.Equal(t, []string{`/d/..%2Fa%3Fb%23c?at=x%26y%3D1 {"d":"../a?b#c","at":"x&y=1"}`}, s.taken())
}

func TestARepeatWaitsAsAskedAndKeepsItsKey(t *testing.T) {
	s := serve(t, func(_ *request, earlier int, header http.Header) int {
		header.Set("Retry-After", "1")
		return map[bool]int{true: http.StatusTooManyRequests, false: http.StatusOK}[earlier == 0]
	})
	c := testchain.Start(t, durable(t.TempDir()), s.sink("/", keys{"template": "{{range .}}{{.id}}{{end}}"}))
	sendIDs(c, 1, 3)
	awaitDelivery(t, c)
	assert.Equal(t, []string{"/ 1", "/ 2", "/ 3"}, s.taken())
	all := s.all()
	require.Len(t, all, 4)
	assert.GreaterOrEqual(t, all[1].at.Sub(all[0].at), time.Second)
	assert.Equal(t, all[0].key, all[1].key)
	assert.NotEqual(t, all[1].key, all[2].key)
}

func TestAMessageWithNoBacklogWaitsAndGoesOnWhereItWas(t *testing.T) {
	s := serve(t, func(_ *request, earlier int, _ http.Header) int {
		return map[bool]int{true: http.StatusServiceUnavailable, false: http.StatusOK}[earlier == 1]
	})
	c := testchain.Start(t, s.sink("/", keys{"each": "row"}))
	assert.Equal(t, types.Success, c.Send(`[{"id":1},{"id":2}]`).Relation)
	assert.Equal(t, []string{`/ {"id":1}`, `/ {"id":2}`}, s.taken())
	assert.Equal(t, s.all()[1].key, s.all()[2].key)
}

func TestARowThatTheServerRefusesSpoilsNoOther(t *testing.T) {
	s := serve(t, func(r *request, _ int, _ http.Header) int {
		switch {
		case r.uri == "/unknown":
			return http.StatusNotFound
		case strings.Contains(r.body, "bad"):
			return http.StatusBadRequest
		}
		return http.StatusOK
	})
	c := testchain.Start(t, passing, s.sink("/${msg.d}", keys{}))
	c.Send(`[{"d":"unknown"},{"d":"a","v":1},{"d":"a","v":"bad"},{"d":"a","v":3}]`)
	awaitDelivery(t, c)
	assert.Equal(t, []string{`/a [{"d":"a","v":1}]`, `/a [{"d":"a","v":3}]`}, s.taken())
	assert.Equal(t, []string{`[{"d":"unknown"},{"d":"a","v":"bad"}] HTTP 404 Not Found`}, deadLetters(t, c))
}

func TestARowThatKeepsFailingTheServerSpoilsNoOther(t *testing.T) {
	s := serve(t, func(r *request, _ int, _ http.Header) int {
		return map[bool]int{true: http.StatusInternalServerError, false: http.StatusOK}[r.body == "2"]
	})
	c := testchain.Start(t, s.sink("/", keys{"each": "row", "template": "{{.id}}"}))
	assert.Equal(t, `[{"id":2}]`, c.Send(`[{"id":1},{"id":2},{"id":3}]`).Data)
	assert.Equal(t, []string{"/ 1", "/ 3"}, s.taken())
}

func TestTwoSinksGiveOneResultTwoKeys(t *testing.T) {
	s := serve(t, accepts)
	c := testchain.Start(t, durable(t.TempDir()), s.sink("/x", keys{}), s.sink("/y", keys{}))
	sendIDs(c, 1, 1)
	awaitDelivery(t, c)
	require.Len(t, s.all(), 2)
	assert.NotEqual(t, s.all()[0].key, s.all()[1].key)
}

func TestWithLingerARequestSpansMessagesAndKeepsItsKey(t *testing.T) {
	s := serve(t, func(_ *request, earlier int, _ http.Header) int {
		return map[bool]int{true: http.StatusServiceUnavailable, false: http.StatusOK}[earlier == 0]
	})
	c := testchain.Start(t, durable(t.TempDir()), s.sink("/", keys{"linger": "1h", "batchSize": 3, "template": "{{range .}}{{.id}}{{end}}"}))
	sendIDs(c, 1, 6)
	awaitDelivery(t, c)
	assert.Equal(t, []string{"/ 123", "/ 456"}, s.taken())
	all := s.all()
	require.Len(t, all, 3)
	assert.Equal(t, all[0].key, all[1].key)
	assert.NotEqual(t, all[1].key, all[2].key)
}

func TestWithLingerBadRowsSpoilNoOther(t *testing.T) {
	s := serve(t, func(r *request, _ int, _ http.Header) int {
		switch {
		case strings.Contains(r.body, "2"):
			return http.StatusBadRequest
		case strings.Contains(r.body, "5"):
			return http.StatusInternalServerError
		}
		return http.StatusOK
	})
	c := testchain.Start(t, passing, s.sink("/", keys{"linger": "1h", "batchSize": 3}))
	sendIDs(c, 1, 6)
	awaitDelivery(t, c)
	assert.Equal(t, []string{`/ [{"id":1}]`, `/ [{"id":3}]`, `/ [{"id":4}]`, `/ [{"id":6}]`}, s.taken())
	assert.Equal(t, []string{`{"id":2} HTTP 400 Bad Request`, `{"id":5} HTTP 500 Internal Server Error`}, deadLetters(t, c))
}

func TestHTTPSChecksTheServerAndShowsACertificate(t *testing.T) {
	s, certificate := new(server), testserver.NewCertificate(t)
	running, trust := httptest.NewUnstartedServer(s.handler(t, accepts)), certificate.ClientTLS(t)
	running.TLS = &tls.Config{Certificates: trust.Certificates, ClientCAs: trust.RootCAs, ClientAuth: tls.RequireAndVerifyClientCert}
	running.Config.ErrorLog = log.New(io.Discard, "", 0)
	running.StartTLS()
	t.Cleanup(running.Close)
	s.url = running.URL

	for _, test := range []struct {
		keys keys
		want string
	}{
		{keys{}, "certificate signed by unknown authority"},
		{keys{"caFile": certificate.File}, "certificate required"},
	} {
		c := testchain.Start(t, durable(t.TempDir()), s.sink("/", test.keys))
		sendIDs(c, 1, 1)
		testchain.Await(t, func() bool { return strings.Contains(fmt.Sprint(weir.Metrics(c)[0].Fault), test.want) }, test.want)
		testchain.StopSoon(c)
	}
	c := testchain.Start(t, s.sink("/", keys{"caFile": certificate.File, "certFile": certificate.File, "certKeyFile": certificate.KeyFile}))
	assert.Equal(t, types.Success, c.Send(`{"id":2}`).Relation)
	assert.Equal(t, []string{`/ {"id":2}`}, s.taken())
}

func TestAServerThatRestartsUnderLoadGetsEveryResultInOrder(t *testing.T) {
	address := testserver.FreeAddress(t)
	s := &server{url: "http://" + address}
	start := func() (stop func()) {
		listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", address)
		require.NoError(t, err)
		running := &httptest.Server{Listener: listener, Config: &http.Server{Handler: s.handler(t, accepts)}}
		running.Start()
		return running.Close
	}
	stop := start()
	c := testchain.Start(t, durable(t.TempDir()), s.sink("/", keys{"template": "{{range .}}{{.id}}{{end}}"}))
	ids := sendIDs(c, 1, 200)
	testchain.Await(t, func() bool { return len(s.all()) > 0 }, "the first request")
	stop()
	ids = append(ids, sendIDs(c, 201, 220)...)
	c.AwaitLog("sent again")
	t.Cleanup(start())
	awaitDelivery(t, c)
	var want []string
	for _, id := range ids {
		want = append(want, fmt.Sprint("/ ", id))
	}
	assert.Equal(t, want, slices.Compact(s.taken()))
}
