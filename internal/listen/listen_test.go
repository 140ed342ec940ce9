package listen_test

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/internal/listen"
)

func serve(t *testing.T, method, path string, names ...string) *listen.Served {
	t.Helper()
	handler := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, path, " ", r.PathValue("id")) })
	served, err := listen.Serve(listen.Route{Address: ":0", Method: method, Path: path, Names: names, Handler: handler})
	require.NoError(t, err)
	t.Cleanup(served.Close)
	return served
}

func call(t *testing.T, at *listen.Served, method, path string, header ...string) string {
	t.Helper()
	request, err := http.NewRequest(method, "http://"+at.Addr().String()+path, nil)
	require.NoError(t, err)
	if len(header) > 0 {
		request.Header.Set(header[0], header[1])
		request.Host = request.Header.Get("Host")
	}
	answer, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer answer.Body.Close()
	if answer.StatusCode != http.StatusOK {
		return answer.Status[:3]
	}
	body, err := io.ReadAll(answer.Body)
	require.NoError(t, err)
	return string(body)
}

func TestRoutesShareAnAddressUntilTheLastCloses(t *testing.T) {
	each, one := serve(t, "POST", "/a/{id}"), serve(t, "POST", "/a/b")
	require.Equal(t, each.Addr(), one.Addr())
	assert.True(t, one.Addr().IP.IsLoopback())
	assert.Equal(t, "/a/b ", call(t, one, "POST", "/a/b?x=1"))
	assert.Equal(t, "/a/{id} c/d", call(t, one, "POST", "/a/c%2Fd"))
	assert.Equal(t, "405", call(t, one, "PUT", "/a/b"))
	assert.Equal(t, "404", call(t, one, "POST", "/a/"))
	_, err := listen.Serve(listen.Route{Address: "localhost:0", Method: "POST", Path: "/a/{other}"})
	require.ErrorContains(t, err, "already served")

	one.Close()
	assert.Equal(t, "/a/{id} b", call(t, each, "POST", "/a/b"))
	each.Close()
	free, err := net.Listen("tcp", each.Addr().String())
	require.NoError(t, err)
	require.NoError(t, free.Close())
}

func TestForeignHostsAndOriginsAreRefused(t *testing.T) {
	at := serve(t, "GET", "/", "gateway", "panel:3000")
	for header, want := range map[[2]string]string{
		{"Host", "gateway:80"}: "/ ", {"Host", "localhost"}: "/ ", {"Host", "other.example"}: "403",
		{"Origin", "http://" + at.Addr().String()}: "/ ", {"Origin", "http://panel:3000"}: "/ ",
		{"Origin", "http://panel:3001"}: "403", {"Origin", "null"}: "403",
	} {
		assert.Equal(t, want, call(t, at, "GET", "/", header[:]...), header)
	}
}

func TestBadAddressesAndPathsAreRefused(t *testing.T) {
	for _, address := range []string{"", "host", "host:", ":70000", ":http"} {
		_, err := listen.Address(address)
		require.Error(t, err, address)
	}
	for _, path := range []string{"", "a", "/a?b", "/{}", "/a{b}", "/{a:[0-9]+}"} {
		_, err := listen.ParsePath(path)
		assert.Error(t, err, path)
	}
}
