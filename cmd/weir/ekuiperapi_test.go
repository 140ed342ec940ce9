//go:build unix

package main

import (
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEKuipersAPINeedsKeysBeyondLoopback(t *testing.T) {
	for cause, options := range map[string]ekuiperOptions{
		"give --ekuiper-keys": {address: "0.0.0.0:0"}, "holds no RSA public key": {address: ":0", keys: t.TempDir()}, "need --ekuiper": {pushAddress: ":0"},
	} {
		_, err := options.open(t.Context(), new(siteOptions), t.TempDir(), nil, io.Discard)
		require.ErrorContains(t, err, cause)
	}
}

func checkServeHasEKuipersAPI(t *testing.T, program string) {
	t.Helper()
	dir := t.TempDir()
	start := func() (s runningExample, post func(path, body string) string) {
		s = startProgram(t, program, "serve", dir, "--listen", ":0", "--ekuiper", ":0")
		link := regexp.MustCompile(`API at (\S+)`).FindStringSubmatch(s.awaitLog("serving eKuiper's API"))[1]
		return s, func(path, body string) string {
			response, err := http.Post(link+path, "application/json", strings.NewReader(body))
			require.NoError(t, err)
			defer response.Body.Close()
			answer, err := io.ReadAll(response.Body)
			require.NoError(t, err)
			return string(answer)
		}
	}
	s, post := start()
	post("/streams", `{"sql": "CREATE STREAM demo () WITH (TYPE=\"memory\", DATASOURCE=\"t\")"}`)
	post("/rules", `{"id": "kept", "sql": "SELECT * FROM demo", "actions": [{"nop": {}}]}`)
	post("/rules", `{"id": "passing", "temp": true, "sql": "SELECT * FROM demo", "actions": [{"nop": {}}]}`)
	require.FileExists(t, dir+"/passing.json")
	require.NoError(t, s.process.Process.Kill())
	require.Error(t, s.process.Wait())

	s, post = start()
	assert.NoFileExists(t, dir+"/passing.json")
	assert.Equal(t, "Rule kept was restarted", post("/rules/kept/restart", ""))
	assert.Equal(t, "stop success", post("/stop", ""))
	assert.NoError(t, s.process.Wait())
}
