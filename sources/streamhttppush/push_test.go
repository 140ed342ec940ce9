package streamhttppush

import (
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	_ "github.com/weirsql/weir"
	"github.com/weirsql/weir/components/metrics"
	"github.com/weirsql/weir/internal/testserver"
	"github.com/weirsql/weir/sources/internal/sourcetest"
)

type keys = sourcetest.Keys

func serving(address string, more keys, paths ...string) sourcetest.Setup {
	setup := sourcetest.Setup{Type: Type, Keys: keys{"server": address, "maxReconnectInterval": "50ms"}, Paths: paths}
	for key, value := range more {
		setup.Keys[key] = value
	}
	return setup
}

func start(t *testing.T, setup sourcetest.Setup) *sourcetest.Chain {
	t.Helper()
	c := sourcetest.Start(t, setup)
	c.AwaitSource(sourcetest.Connected)
	return c
}

var client = &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}}

// send returns the status and the body of the answer, or the error.
func send(method, url string, body io.Reader) string {
	request, _ := http.NewRequest(method, url, body)
	answer, err := client.Do(request)
	if err != nil {
		return err.Error()
	}
	defer answer.Body.Close()
	text, _ := io.ReadAll(answer.Body)
	return strings.TrimSpace(fmt.Sprint(answer.StatusCode, " ", string(text)))
}

func post(address, path, body string) string {
	return send(http.MethodPost, "http://"+address+path, strings.NewReader(body))
}

func TestEveryChainOnAPathHasTheBodyBeforeTheAnswer(t *testing.T) {
	t.Parallel()
	address := testserver.FreeAddress(t)
	first, second := start(t, serving(address, nil, "/sites/{site}")), start(t, serving(address, nil, "/sites/{site}", "/other"))
	put := start(t, serving(address, keys{"method": "put"}, "/other"))

	release, answered := second.Hold(), make(chan string, 1)
	go func() { answered <- post(address, "/sites/north?x=1", `{"n":1}`) }()
	got := first.Await(1)[0]
	first.AwaitSource(func(s metrics.Source) bool { return s.Taken == 1 })
	assert.Empty(t, answered)
	release()
	assert.Equal(t, "200 ok", <-answered)
	assert.Equal(t, sourcetest.Message{Type: "/sites/north", Data: `{"n":1}`, DataType: "JSON", Metadata: map[string]string{"site": "north"}}, got)
	assert.Equal(t, []sourcetest.Message{got}, second.Taken())

	assert.Equal(t, "200 ok", send(http.MethodPut, "http://"+address+"/other", strings.NewReader("2")))
	assert.Equal(t, []string{"2"}, sourcetest.Data(put.Taken()))
	assert.Equal(t, "405", send(http.MethodGet, "http://"+address+"/other", nil))
	second.Close()
	assert.Equal(t, "405", post(address, "/other", "3"))
	assert.Equal(t, "200 ok", post(address, "/sites/south", "4"))
	first.Close()
	assert.Equal(t, "404 404 page not found", post(address, "/sites/south", "5"))
	put.Close()
	free, err := net.Listen("tcp", address)
	require.NoError(t, err)
	require.NoError(t, free.Close())
}

func TestReloadsNeitherRefuseNorLoseNorRepeat(t *testing.T) {
	t.Parallel()
	address := testserver.FreeAddress(t)
	c := start(t, serving(address, nil, "/in"))
	stop, sent := make(chan struct{}), make(chan []string)
	go func() {
		var bodies []string
		for n := 0; ; n++ {
			select {
			case <-stop:
				sent <- bodies
				return
			default:
			}
			bodies = append(bodies, fmt.Sprint(n))
			assert.Equal(t, "200 ok", post(address, "/in", bodies[n]))
		}
	}()
	for _, setup := range []sourcetest.Setup{
		serving(address, nil, "/in"), serving(address, nil, "/in", "/more"), serving(address, keys{"maxReconnectInterval": "1s"}, "/in"),
	} {
		c.Await(len(c.Taken()) + 5)
		c.Replace(setup)
	}
	c.Await(len(c.Taken()) + 5)
	close(stop)
	bodies := <-sent
	assert.Equal(t, bodies, sourcetest.Data(c.Taken()))

	c.Replace(serving(address, keys{"maxBytes": 2}, "/in"))
	c.AwaitSource(func(metrics.Source) bool { return strings.HasPrefix(post(address, "/in", "123"), "413") })
}

func TestABodyThatAStoppedChainHasNotTakenIsAnswered503(t *testing.T) {
	t.Parallel()
	address := testserver.FreeAddress(t)
	c := start(t, serving(address, nil, "/in"))
	c.Refuse("overloaded")
	answered := make(chan string)
	go func() { answered <- post(address, "/in", "1") }()
	c.AwaitSource(func(s metrics.Source) bool { return s.Retries > 0 })
	c.Close()
	assert.Equal(t, "503 a chain stopped before it had taken the message", <-answered)
}

func TestTheLimitHoldsWithOrWithoutALength(t *testing.T) {
	t.Parallel()
	const limit = 40_000
	address := testserver.FreeAddress(t)
	c := start(t, serving(address, keys{"maxBytes": limit}, "/in"))
	for size, want := range map[int]string{limit: "200 ok", limit + 1: "413 the body is larger than the limit of 40000 bytes"} {
		body := strings.Repeat("7", size)
		assert.Equal(t, want, post(address, "/in", body))
		assert.Equal(t, want, send(http.MethodPost, "http://"+address+"/in", io.MultiReader(strings.NewReader(body))))
	}
	assert.Equal(t, []string{strings.Repeat("7", limit), strings.Repeat("7", limit)}, sourcetest.Data(c.Taken()))
}

func TestAClientThatShutsItsSendingSideIsAnswered(t *testing.T) {
	t.Parallel()
	address := testserver.FreeAddress(t)
	c := start(t, serving(address, nil, "/in"))
	for body, want := range map[string]string{"12": "200 OK", "1": "400 Bad Request"} {
		conn, err := net.Dial("tcp", address)
		require.NoError(t, err)
		defer conn.Close()
		fmt.Fprintf(conn, "POST /in HTTP/1.1\r\nHost: %s\r\nContent-Length: 2\r\n\r\n%s", address, body)
		require.NoError(t, conn.(*net.TCPConn).CloseWrite())
		answer, _ := io.ReadAll(conn)
		assert.Contains(t, string(answer), want)
	}
	assert.Equal(t, []string{"12"}, sourcetest.Data(c.Taken()))
}

func TestAPasswordAndTLS(t *testing.T) {
	t.Parallel()
	address := testserver.FreeAddress(t)
	certificate := testserver.NewCertificate(t)
	c := start(t, serving(address, keys{"password": "secret", "certFile": certificate.File, "certKeyFile": certificate.KeyFile}, "/in"))
	for user, want := range map[string]string{"": "401", "any:wrong@": "401", "any:secret@": "200"} {
		assert.Equal(t, want, send(http.MethodPost, "https://"+user+address+"/in", strings.NewReader("1"))[:3])
	}
	assert.Len(t, c.Taken(), 1)

	plain := sourcetest.Start(t, serving(address, nil, "/plain"))
	require.ErrorContains(t, plain.AwaitSource(sourcetest.Away).Fault, "other TLS settings")
	c.Close()
	plain.AwaitSource(sourcetest.Connected)
}

func TestBadSettingsAreRefused(t *testing.T) {
	for want, setup := range map[string]sourcetest.Setup{
		"must start with /":   serving(":1", nil, "in"),
		"is no address":       serving("gateway", nil, "/in"),
		"POST, PUT or PATCH":  serving(":1", keys{"method": "GET"}, "/in"),
		"maxBytes is 0":       serving(":1", keys{"maxBytes": 0}, "/in"),
		"certKeyFile go toge": serving(":1", keys{"certFile": "a"}, "/in"),
	} {
		_, err := sourcetest.Load(t, setup)
		require.ErrorContains(t, err, want)
	}
}
