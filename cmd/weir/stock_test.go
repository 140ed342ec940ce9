//go:build unix

package main

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/weirsql/weir/internal/testserver"
)

// stockSourceExamples are those whose sources are RuleGo's own parts.
func stockSourceExamples(t *testing.T, program string) {
	t.Helper()
	t.Run("HTTP push", func(t *testing.T) {
		address := testserver.FreeAddress(t)
		example, url := startExample(t, program, "http-push", "127.0.0.1:9090", address), "http://"+address+"/sites/north"
		assert.Equal(t, http.StatusOK, post(t, url, "meter,kw\n7,12.5\n8,3\n"))
		assert.Equal(t, http.StatusBadRequest, post(t, url, "meter,kw\n7,high\n"))
		assert.Equal(t, http.StatusOK, post(t, url, "\ufeffmeter;kw\r\n9;20,5\r\n"))
		assert.Equal(t, []string{`{"kw":12.5,"meter":"7","site":"north"}`, `{"kw":20.5,"meter":"9","site":"north"}`}, example.stop(syscall.SIGTERM))
	})

	t.Run("HTTP pull", func(t *testing.T) {
		page, polls := readFile(t, examples+"http-pull/tanks.csv"), new(atomic.Int64)
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			switch polls.Add(1) {
			case 1:
				_, _ = io.WriteString(w, page)
			case 2:
				http.Error(w, "out of order", http.StatusServiceUnavailable)
			default:
				_, _ = io.WriteString(w, strings.Replace(page, "0.25", "0.75", 1))
			}
		}))
		defer server.Close()
		example := startExample(t, program, "http-pull", "http://127.0.0.1:8000", server.URL, "*/5 *", "* *")
		for _, want := range []string{`{"level":0.5,"tank":"north"}`, `{"level":0.25,"tank":"south"}`, `{"level":0.75,"tank":"south"}`} {
			assert.Equal(t, []string{want}, example.nextResult())
		}
		example.awaitLog("out of order")
		assert.Empty(t, example.stop(syscall.SIGTERM))
	})

	t.Run("EdgeX", func(t *testing.T) {
		address := testserver.Mosquitto(t)
		example, publish := startExample(t, program, "decode", "127.0.0.1:1883", address), publisher(t, address)
		for event := range strings.Lines(readFile(t, examples+"decode/events.jsonl")) {
			publish("edgex/events/device/modbus/pump/any/all", event)
		}
		assert.ElementsMatch(t, []string{
			`{"deviceName":"pump1","latest":1740816040123456789,"mean":22,"rpm":1500}`,
			`{"deviceName":"pump2","latest":1740816020123456789,"mean":30,"rpm":900}`,
		}, append(example.nextResult(), example.nextResult()...))
		assert.Equal(t, []string{`{"deviceName":"pump1","latest":1740816065123456789,"mean":25,"rpm":1510}`}, example.stop(syscall.SIGTERM))
	})
}
