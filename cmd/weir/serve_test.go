//go:build unix

package main

import (
	"crypto/tls"
	"crypto/x509"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/internal/testchain"
	"github.com/weirsql/weir/internal/testserver"
)

// servedFolder is a running weir serve.
type servedFolder struct {
	runningExample
	client           *http.Client
	link, token, log string
}

func startServing(t *testing.T, program string, args ...string) servedFolder {
	t.Helper()
	s := servedFolder{runningExample: startProgram(t, program, append([]string{"serve", "--listen", ":0"}, args...)...), client: new(http.Client)}
	s.log = s.awaitLog("the token is in")
	s.link = regexp.MustCompile(`https?://127\.0\.0\.1:\d+`).FindString(s.log)
	_, tokenFile, _ := strings.Cut(s.log, "the token is in ")
	info, err := os.Stat(strings.TrimSpace(tokenFile))
	require.NoError(t, err)
	require.Equal(t, os.FileMode(0o600), info.Mode().Perm())
	s.token = strings.TrimSpace(readFile(t, strings.TrimSpace(tokenFile)))
	require.NotContains(t, s.log, s.token)
	return s
}

func (s servedFolder) call(method, path, body string) string {
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.link+"/api/v1"+path, strings.NewReader(body))
	require.NoError(s.t, err)
	request.Header.Set("Authorization", "Bearer "+s.token)
	response, err := s.client.Do(request)
	require.NoError(s.t, err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	require.NoError(s.t, err)
	require.Equal(s.t, http.StatusOK, response.StatusCode, "%s", answer)
	return string(answer)
}

func checkServeOutlivesAKill(t *testing.T, program string) {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "rules")
	s := startServing(t, program, dir)
	counting := chainFile(t, "plant", node("q", "x/streamAggregator", "SELECT count(*) AS n FROM stream EMIT CHANGES"), "")
	require.NoError(t, os.Rename(counting, filepath.Join(dir, "plant.json")))
	s.reload("1 reloaded, 0 unchanged, 0 failed")
	s.call(http.MethodPost, "/rules/plant/execute/reading", "[{},{}]")
	require.NoError(t, s.process.Process.Kill())
	require.Error(t, s.process.Wait())

	again := startServing(t, program, dir)
	assert.Equal(t, s.token, again.token)
	assert.JSONEq(t, `{"rows":[{"n":2}]}`, again.call(http.MethodGet, "/weir/chains/plant/nodes/q/rows", ""))
	again.call(http.MethodPost, "/rules/plant/execute/reading", "{}")
	assert.Contains(t, again.stop(syscall.SIGTERM), `{"_op":"upsert","n":3}`)
}

func checkTheDemoOverTLS(t *testing.T, program string) {
	t.Helper()
	certificate, trusted := testserver.NewCertificate(t), x509.NewCertPool()
	require.True(t, trusted.AppendCertsFromPEM([]byte(readFile(t, certificate.File))))
	s := startServing(t, program, "--demo", "--tls-cert", certificate.File, "--tls-key", certificate.KeyFile)
	s.client.Transport = &http.Transport{TLSClientConfig: &tls.Config{RootCAs: trusted}}
	require.Contains(t, s.link, "https:")
	testchain.Await(t, func() bool {
		return strings.Contains(s.call(http.MethodGet, "/weir/chains/demo/nodes/board/rows", ""), `"alarm":`)
	})
	assert.Contains(t, s.call(http.MethodGet, "/weir/chains/demo", ""), `"problems":[]`)
	assert.Empty(t, s.stop(syscall.SIGINT))
	assert.NoDirExists(t, regexp.MustCompile(`1 chain in (\S+)`).FindStringSubmatch(s.log)[1])
}
