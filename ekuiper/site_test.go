package ekuiper

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	_ "github.com/weirsql/weir/all"
	"github.com/weirsql/weir/host"
	"github.com/weirsql/weir/host/variables"
	"github.com/weirsql/weir/internal/secret"
	"github.com/weirsql/weir/internal/testchain"
	"github.com/weirsql/weir/internal/testserver"
)

// site is a server over a folder, with a web server that rules send to.
type site struct {
	*testing.T
	dir     string
	options Options
	server  *Server
	folder  *host.Folder
	web     *httptest.Server
	header  http.Header

	peer *httptest.Server
	// clock is in milliseconds.
	clock atomic.Int64

	mu       sync.Mutex
	log      bytes.Buffer
	received map[string][]string
}

var monday = time.Date(2025, 3, 3, 8, 0, 30, 0, time.UTC)

func newSite(t *testing.T, configure ...func(*site)) *site {
	t.Helper()
	s := &site{T: t, dir: t.TempDir(), header: http.Header{}, received: map[string][]string{}}
	s.clock.Store(monday.UnixMilli())
	s.options = Options{PushAddress: testserver.FreeAddress(t), Log: secret.Writer(s), now: func() time.Time { return time.UnixMilli(s.clock.Load()) }}
	s.peer = httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		s.mu.Lock()
		defer s.mu.Unlock()
		s.received[r.URL.Path[1:]] = append(s.received[r.URL.Path[1:]], string(body))
	}))
	t.Cleanup(s.peer.Close)
	for _, change := range configure {
		change(s)
	}
	s.start()
	t.Cleanup(s.stop)
	return s
}

func (s *site) Write(line []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.log.Write(line)
}

func (s *site) logged() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.log.String()
}

func (s *site) data(name string) string { return filepath.Join(s.dir, "ekuiper", "data", name) }

func (s *site) start() {
	s.Helper()
	s.options.Data = s.data("")
	var err error
	s.server, err = NewServer(s.options)
	require.NoError(s, err)
	s.folder, err = host.OpenFolder(s.dir, variables.Environment{}, host.Outcomes{Results: func([]byte) {}, Failure: s.server.NoteFailure}, s.server.Log())
	require.NoError(s, err)
	require.NoError(s, s.server.Start(s.folder))
	s.web = httptest.NewServer(s.server)
}

func (s *site) stop() {
	s.web.Close()
	assert.NoError(s, s.server.Close())
	assert.NoError(s, s.folder.Close())
}

func (s *site) restart() {
	s.Helper()
	s.stop()
	s.start()
}

// pass moves the clock of schedules on.
func (s *site) pass(d time.Duration) {
	s.clock.Add(d.Milliseconds())
	s.server.patrol()
}

type object = map[string]any

func textOf(body any) string {
	if text, isText := body.(string); isText || body == nil {
		return text
	}
	encoded, _ := json.Marshal(body)
	return string(encoded)
}

// send sends a request such as "GET /rules" as curl -d does, with the Content-Type of a form.
func (s *site) send(base, request string, body any) (status int, text string) {
	s.Helper()
	method, path, _ := strings.Cut(request, " ")
	r, err := http.NewRequestWithContext(s.Context(), method, base+path, strings.NewReader(textOf(body)))
	require.NoError(s, err)
	r.Header, r.Host, r.Close = s.header.Clone(), s.header.Get("Host"), true
	if r.Header.Get("Content-Type") == "" {
		r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	response, err := http.DefaultClient.Do(r)
	require.NoError(s, err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	require.NoError(s, err)
	return response.StatusCode, string(answer)
}

// do sends a request that must succeed.
func (s *site) do(request string, body ...any) string {
	s.Helper()
	status, text := s.send(s.web.URL, request, append(body, nil)[0])
	require.Less(s, status, http.StatusMultipleChoices, "%s: %s", request, text)
	return text
}

// refuses sends one that must fail so.
func (s *site) refuses(request string, body any, status int, cause string) {
	s.Helper()
	got, text := s.send(s.web.URL, request, body)
	assert.Equal(s, status, got, "%s: %s", request, text)
	assert.Contains(s, text, cause, request)
}

func (s *site) get(path string) (members object) {
	s.Helper()
	require.NoError(s, json.Unmarshal([]byte(s.do("GET "+path)), &members))
	return members
}

func (s *site) state(rule string) any { return s.get("/rules/" + rule + "/status")["status"] }

func pushed(name string, options ...string) string {
	return fmt.Sprintf(`CREATE STREAM %s () WITH (%s)`, name, strings.Join(append(options, `TYPE="httppush"`, `DATASOURCE="/`+name+`"`), ", "))
}

func (s *site) declare(sql string) {
	s.Helper()
	s.do("POST /streams", object{"sql": sql})
}

// rule returns one that sends each row to the peer, under its id. more has further names and values.
func (s *site) rule(id, sql string, more ...any) object {
	rule := object{"id": id, "sql": sql, "actions": []object{{"rest": object{"url": s.peer.URL + "/" + id, "method": "POST", "sendSingle": true}}}}
	for i := 0; i < len(more); i += 2 {
		rule[more[i].(string)] = more[i+1]
	}
	return rule
}

func (s *site) push(stream, row string) {
	s.Helper()
	status, text := s.send("http://"+s.options.PushAddress, "POST /"+stream, row)
	require.Equal(s, http.StatusOK, status, text)
}

// take waits for so many bodies under a path of the peer, and returns all that have come since the last call.
func (s *site) take(path string, count int) (bodies []string) {
	s.Helper()
	testchain.Await(s, func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		bodies, s.received[path] = append(bodies, s.received[path]...), nil
		return len(bodies) >= count
	}, path)
	return bodies
}

func (s *site) expect(path string, bodies ...string) {
	s.Helper()
	assert.JSONEq(s, "["+strings.Join(bodies, ",")+"]", "["+strings.Join(s.take(path, len(bodies)), ",")+"]", path)
}

func (s *site) chains() (ids []string) {
	for _, entry := range s.folder.List() {
		if _, runs := s.folder.Pool().Get(entry.ID); !runs {
			entry.ID += " (off)"
		}
		ids = append(ids, entry.ID)
	}
	return ids
}

// upload sends a file as a form.
func (s *site) upload(request, field, name, content string) (status int, text string) {
	s.Helper()
	s.header.Set("Content-Type", "multipart/form-data; boundary=b")
	defer s.header.Del("Content-Type")
	return s.send(s.web.URL, request, fmt.Sprintf("--b\r\nContent-Disposition: form-data; name=%q; filename=%q\r\n\r\n%s\r\n--b--\r\n", field, name, content))
}

const counting = "SELECT count(*) AS n FROM demo GROUP BY COUNTWINDOW(2)"
