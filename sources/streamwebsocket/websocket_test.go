package streamwebsocket

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/gorilla/websocket"
	"github.com/rulego/rulego/api/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	_ "github.com/weirsql/weir"
	"github.com/weirsql/weir/internal/testchain"
	"github.com/weirsql/weir/internal/testserver"
	"github.com/weirsql/weir/sinks/streamtowebsocket"
	"github.com/weirsql/weir/sources/internal/source"
	"github.com/weirsql/weir/sources/internal/sourcetest"
)

type keys = sourcetest.Keys

func start(t *testing.T, k keys, nodes ...testchain.Node) *sourcetest.Chain {
	t.Helper()
	c := sourcetest.Start(t, sourcetest.Setup{Type: Type, Keys: k, Nodes: nodes})
	c.AwaitSource(sourcetest.Connected)
	return c
}

func sending(k keys) testchain.Node { return testchain.Node{Type: streamtowebsocket.Type, Keys: k} }

// accept runs a server for the user weir, and returns its URL and its connections.
func accept(t *testing.T) (string, <-chan *websocket.Conn) {
	t.Helper()
	conns := make(chan *websocket.Conn, 8)
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != "secret" {
			w.WriteHeader(http.StatusUnauthorized)
		} else if conn, err := new(websocket.Upgrader).Upgrade(w, r, nil); err == nil {
			conns <- conn
		}
	}))
	t.Cleanup(server.Close)
	return strings.Replace(server.URL, "https://", "wss://weir:secret@", 1) + "/feed", conns
}

func dial(t *testing.T, address, path string) *websocket.Conn {
	t.Helper()
	conn, _, err := websocket.DefaultDialer.Dial("ws://"+address+path, nil)
	require.NoError(t, err)
	t.Cleanup(func() { conn.Close() })
	return conn
}

func say(t *testing.T, conn *websocket.Conn, texts ...string) {
	t.Helper()
	for _, text := range texts {
		require.NoError(t, conn.WriteMessage(websocket.TextMessage, []byte(text)))
	}
}

func hear(t *testing.T, conn *websocket.Conn) string {
	t.Helper()
	_, data, err := conn.ReadMessage()
	require.NoError(t, err)
	return string(data)
}

func TestEndpointsShareAConnectionThroughAnOutage(t *testing.T) {
	t.Parallel()
	url, conns := accept(t)
	k := keys{"url": url, "greeting": "hello", "insecureSkipVerify": true}
	first, second := start(t, k), start(t, k)
	conn := <-conns
	assert.Equal(t, "hello", hear(t, conn))
	var want []string
	for n := range 1500 {
		want = append(want, fmt.Sprint(n))
	}
	say(t, conn, want...)
	say(t, conn, strings.Repeat("x", source.MaxMessageBytes+1))
	first.AwaitFailures(1)
	conn.Close()

	conn = <-conns
	assert.Equal(t, "hello", hear(t, conn))
	require.NoError(t, conn.WriteMessage(websocket.BinaryMessage, []byte{0xFF}))
	for _, c := range []*sourcetest.Chain{first, second} {
		got := c.Await(len(want) + 1)
		assert.Equal(t, want, sourcetest.Data(got[:len(want)]))
		assert.Equal(t, sourcetest.Message{Type: "/feed", Data: "\xff", DataType: types.BINARY, Metadata: map[string]string{}}, got[len(want)])
		assert.Equal(t, "too_large", c.AwaitFailures(1)[0].Metadata["reason"])
		c.Close()
	}
	_, _, err := conn.ReadMessage()
	assert.True(t, websocket.IsCloseError(err, websocket.CloseGoingAway), err)
	assert.Empty(t, conns)
}

func TestAServerThatRefusesIsNamedWithoutTheSecret(t *testing.T) {
	t.Parallel()
	url, _ := accept(t)
	for want, k := range map[string]keys{
		"answered 401": {"url": strings.Replace(url, "secret", "secret2", 1), "insecureSkipVerify": true},
		"certificate":  {"url": url + "?key=secret"},
	} {
		c := sourcetest.Start(t, sourcetest.Setup{Type: Type, Keys: k})
		require.ErrorContains(t, c.AwaitSource(sourcetest.Away).Fault, want)
		assert.NotContains(t, c.Log(), "secret")
	}
}

func TestASinkSendsAgainWhatTheServerHasNotRead(t *testing.T) {
	t.Parallel()
	url, conns := accept(t)
	c := testchain.Start(t, sending(keys{"url": url, "insecureSkipVerify": true}))
	sent := make(chan string, 1)
	go func() { sent <- c.Send(`[{"n":1},{"n":2}]`).Relation }()
	conn := <-conns
	assert.Equal(t, `{"n":1}`, hear(t, conn))
	conn.Close()

	conn = <-conns
	defer conn.Close()
	assert.Equal(t, []string{`{"n":1}`, `{"n":2}`}, []string{hear(t, conn), hear(t, conn)})
	assert.Empty(t, sent)
	go conn.ReadMessage() //nolint:errcheck // it answers the ping
	assert.Equal(t, types.Success, <-sent)
}

func TestAChainAnswersOnTheConnectionThatItReads(t *testing.T) {
	t.Parallel()
	url, conns := accept(t)
	k := keys{"url": url, "insecureSkipVerify": true}
	c := start(t, k, sending(k))
	conn := <-conns
	defer conn.Close()
	const count = 1500 // more than a queue holds
	go func() {
		for n := range count {
			assert.NoError(t, conn.WriteMessage(websocket.TextMessage, fmt.Appendf(nil, `{"n":%d}`, n)))
		}
	}()
	for n := range count {
		require.Equal(t, fmt.Sprintf(`{"n":%d}`, n), hear(t, conn))
	}
	go conn.ReadMessage() //nolint:errcheck // it answers the last ping
	c.Await(count)
}

func TestClientsOfOnePathSendAndReceiveThroughReloads(t *testing.T) {
	t.Parallel()
	address := testserver.FreeAddress(t)
	k := keys{"server": address, "path": "/rooms/{room}"}
	out := testchain.Start(t, sending(k))
	assert.Equal(t, types.Success, out.Send(`{"n":0}`).Relation)
	out.AwaitLog("no client was connected")

	a, b := dial(t, address, "/rooms/a"), dial(t, address, "/rooms/b")
	in := start(t, k)
	say(t, a, "1")
	assert.Equal(t, sourcetest.Message{Type: "/rooms/a", Data: "1", DataType: types.JSON, Metadata: map[string]string{"room": "a"}}, in.Await(1)[0])
	in.Replace(sourcetest.Setup{Type: Type, Keys: keys{"server": address, "path": "/rooms/{room}", "maxReconnectInterval": "1s"}})
	say(t, b, strings.Repeat("x", source.MaxMessageBytes+1), "2")
	assert.Equal(t, []string{"1", "2"}, sourcetest.Data(in.Await(2)))
	assert.Len(t, in.Failures(), 1)
	in.Close()

	require.NoError(t, out.ReloadSelf(testchain.DSL(t, sending(k))))
	out.Send(`{"n":1}`)
	assert.Equal(t, []string{`{"n":1}`, `{"n":1}`}, []string{hear(t, a), hear(t, b)})

	_, answer, err := websocket.DefaultDialer.Dial("ws://"+address+"/rooms/a", http.Header{"Origin": {"http://other.example"}})
	require.Error(t, err)
	assert.Equal(t, http.StatusForbidden, answer.StatusCode)

	testchain.StopSoon(out)
	_, _, err = a.ReadMessage()
	assert.True(t, websocket.IsCloseError(err, websocket.CloseGoingAway), err)
	free, err := net.Listen("tcp", address)
	require.NoError(t, err)
	require.NoError(t, free.Close())
}

func TestBadSettingsAreRefused(t *testing.T) {
	for want, k := range map[string]keys{
		"give either url":     {},
		"must start with ws:": {"url": "http://me:secret@127.0.0.1"},
		"are for a server":    {"url": "ws://127.0.0.1:1", "password": "secret"},
		"are for a client":    {"path": "/a", "greeting": "secret"},
		"HTTP does not allow": {"url": "ws://127.0.0.1:1", "headers": keys{"Key": "secret\n"}},
		"must start with /":   {"path": "a"},
	} {
		_, err := sourcetest.Load(t, sourcetest.Setup{Type: Type, Keys: k})
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "secret")
	}
}
