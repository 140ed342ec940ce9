package server_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	_ "github.com/weirsql/weir/components/streampublish"
	"github.com/weirsql/weir/host"
	"github.com/weirsql/weir/host/server"
	"github.com/weirsql/weir/host/variables"
	"github.com/weirsql/weir/internal/secret"
	_ "github.com/weirsql/weir/sinks/streamtohttp"
	_ "github.com/weirsql/weir/sources/streammemory"
)

const token = "a-token-for-the-tests"

// lines is written from many goroutines.
type lines struct {
	mutex sync.Mutex
	text  bytes.Buffer
}

func (l *lines) Write(p []byte) (int, error) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return l.text.Write(p)
}

func (l *lines) String() string {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return l.text.String()
}

// served is a folder behind a server on loopback. Each answer is held against the OpenAPI document.
type served struct {
	*host.Folder
	t            *testing.T
	dir          string
	web          *httptest.Server
	log, results lines
}

func serve(t *testing.T, dir string) *served {
	t.Helper()
	s := &served{t: t, dir: dir}
	outcomes := host.Outcomes{Results: func(rows []byte) { _, _ = s.results.Write(rows) }, Failure: func(host.Failure) {}}
	folder, err := host.OpenFolder(dir, variables.Environment{}, outcomes, secret.Writer(&s.log))
	require.NoError(t, err)
	handler, err := server.New(folder, server.Options{Token: token, Names: []string{"gateway"}, Proxies: []string{"weir.example"}})
	require.NoError(t, err)
	s.Folder, s.web = folder, httptest.NewServer(handler)
	t.Cleanup(s.stop)
	s.reload()
	return s
}

func (s *served) stop() {
	s.web.Close()
	require.NoError(s.t, s.Close())
}

func (s *served) reload() host.Tally {
	s.t.Helper()
	tally, err := s.Reload()
	require.NoError(s.t, err)
	return tally
}

func (s *served) write(name, content string) {
	s.t.Helper()
	require.NoError(s.t, os.WriteFile(filepath.Join(s.dir, name), []byte(content), 0o644))
}

func (s *served) read(name string) string {
	s.t.Helper()
	content, err := os.ReadFile(filepath.Join(s.dir, name))
	require.NoError(s.t, err)
	return string(content)
}

// ask sends a request such as "GET /api/v1/rules". headers are names and values in turn, and may replace the token.
func (s *served) ask(call, body string, headers ...string) (status int, answer string) {
	s.t.Helper()
	method, path, _ := strings.Cut(call, " ")
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.web.URL+path, strings.NewReader(body))
	require.NoError(s.t, err)
	request.Header.Set("Authorization", "Bearer "+token)
	request.Header.Set("Content-Type", "application/json")
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	response, err := s.web.Client().Do(request)
	require.NoError(s.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(s.t, err)
	requireDocumented(s.t, response, text)
	return response.StatusCode, string(text)
}

// must is ask for a request that is to succeed.
func (s *served) must(call, body string) string {
	s.t.Helper()
	status, answer := s.ask(call, body)
	require.Less(s.t, status, http.StatusMultipleChoices, "%s: %s", call, answer)
	return answer
}

func (s *served) refused(call, body string, status int, words string) {
	s.t.Helper()
	got, answer := s.ask(call, body)
	require.Equal(s.t, status, got, "%s: %s", call, answer)
	require.Contains(s.t, decode[struct{ Error string }](s.t, answer).Error, words, call)
}

func decode[T any](t *testing.T, text string) (decoded T) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(text), &decoded), text)
	return decoded
}

func (s *served) save(id, definition string) { s.must("POST /api/v1/rules/"+id, definition) }

func (s *served) send(id string, rows ...string) {
	s.t.Helper()
	for _, row := range rows {
		s.must("POST /api/v1/rules/"+id+"/execute/reading", row)
	}
}

// rows returns those of the node q.
func (s *served) rows(id string) string {
	s.t.Helper()
	return string(decode[struct{ Rows json.RawMessage }](s.t, s.must("GET /api/v1/weir/chains/"+id+"/nodes/q/rows", "")).Rows)
}

type status struct {
	State    string
	Problems []struct{ Kind, Node, Text, Suggestion string }
}

func (s *served) status(id string) status {
	s.t.Helper()
	return decode[status](s.t, s.must("GET /api/v1/weir/chains/"+id, ""))
}

const counting = "SELECT count(*) AS n FROM stream EMIT CHANGES"

func aggregator(sql string) string {
	return fmt.Sprintf(`{"id": "q", "type": "x/streamAggregator", "configuration": {"sql": %q}}`, sql)
}

// chain takes the members of its metadata after the nodes.
func chain(id, nodes string, more ...string) string {
	metadata := strings.Join(append([]string{`"nodes": [` + nodes + `]`}, more...), ", ")
	return fmt.Sprintf(`{"ruleChain": {"id": %q, "root": true}, "metadata": {%s}}`, id, metadata)
}
