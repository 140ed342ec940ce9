package webclient

import (
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/internal/connect"
	"github.com/weirsql/weir/internal/egress"
)

func fetch(t *testing.T, c Config, values map[string]any) (string, error) {
	t.Helper()
	client, err := New(c, 1000, nil)
	require.NoError(t, err)
	defer client.CloseIdle()
	body, err := client.Fetch(t.Context(), values)
	return string(body), err
}

func serve(t *testing.T, handle http.HandlerFunc) string {
	t.Helper()
	server := httptest.NewServer(handle)
	t.Cleanup(server.Close)
	return server.URL
}

func echo(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	fmt.Fprintf(w, "%s %s %s|%s|%s", r.Method, r.RequestURI, r.Header.Get("Key"), r.Header.Get("Content-Type"), body)
}

func TestAValueStaysInItsPlace(t *testing.T) {
	url, values := serve(t, echo), map[string]any{"v": `a/"&b +%3D`, "up": "..", "n": int64(1700000000000), "line": "a\nb"}
	got, err := fetch(t, Config{URL: url + "/{{.up}}/{{.v}}?v={{.v}}&w={{.up | urlquery}}", Body: `{"v":"{{.v}}","n":{{.n}},"w":{{json .up}}}`}, values)
	require.NoError(t, err)
	assert.Equal(t, `POST /%2E%2E/a%2F%22&b%20+%3D?v=a%2F%22%26b+%2B%3D&w=.. |application/json|{"v":"a/\"\u0026b +%3D","n":1700000000000,"w":".."}`, got)

	const form = "application/x-www-form-urlencoded"
	got, err = fetch(t, Config{URL: url, Method: "put", Body: "v={{.line}}", Headers: map[string]string{"content-type": form, "Key": "{{.n}}"}}, values)
	require.NoError(t, err)
	assert.Equal(t, "PUT / 1700000000000|"+form+"|v=a%0Ab", got)

	for want, header := range map[string]string{"invalid header": "{{.line}}", "a value that is not there": "{{.other}}"} {
		_, err = fetch(t, Config{URL: url, Headers: map[string]string{"Key": header}}, values)
		require.ErrorContains(t, err, want)
	}
}

func TestAnswersAreChecked(t *testing.T) {
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("status") != "" {
			w.WriteHeader(http.StatusBadGateway)
		}
		fmt.Fprint(w, r.FormValue("body"))
	}) + "/?key=secret&"
	for query, want := range map[string]string{
		`body={"code":200}`: "", `body=[]`: "", "status=1": "502 Bad Gateway", `body=[{"code":200},{"code":500}]`: "of its body, the server answered 500",
		`body={}`: "answered 0", "body=7": "neither a JSON object", "body=" + strings.Repeat("x", 1001): "larger than the limit of 1000 bytes",
	} {
		_, err := fetch(t, Config{URL: url + query, CodeField: "code"}, nil)
		if want == "" {
			require.NoError(t, err, query)
		} else {
			require.ErrorContains(t, err, want)
			assert.NotContains(t, err.Error(), "secret")
		}
	}
}

func TestCompressedAnswersAreLimitedByTheirPlainSize(t *testing.T) {
	for name, writer := range map[string]func(io.Writer) io.WriteCloser{
		"gzip":    func(w io.Writer) io.WriteCloser { return gzip.NewWriter(w) },
		"deflate": func(w io.Writer) io.WriteCloser { return zlib.NewWriter(w) },
		"flate":   func(w io.Writer) io.WriteCloser { f, _ := flate.NewWriter(w, 1); return f },
		"zstd":    func(w io.Writer) io.WriteCloser { z, _ := zstd.NewWriter(w); return z },
	} {
		url := serve(t, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Encoding", name)
			compressed := writer(w)
			defer compressed.Close()
			fmt.Fprint(compressed, strings.Repeat(r.URL.RawQuery, 1000))
		})
		got, err := fetch(t, Config{URL: url + "?a", Headers: map[string]string{"Accept-Encoding": name}}, nil)
		require.NoError(t, err, name)
		assert.Equal(t, strings.Repeat("a", 1000), got)
		_, err = fetch(t, Config{URL: url + "?ab"}, nil)
		require.ErrorIs(t, err, ErrTooLarge, name)
	}
}

func TestARedirectTakesNoSecretToAnotherServer(t *testing.T) {
	url := serve(t, http.RedirectHandler(serve(t, echo), http.StatusTemporaryRedirect).ServeHTTP)
	got, err := fetch(t, Config{URL: url, Headers: map[string]string{"Key": "secret"}}, nil)
	require.NoError(t, err)
	assert.Equal(t, "GET / ||", got)
	_, err = fetch(t, Config{URL: url, Body: "secret"}, nil)
	require.ErrorContains(t, err, "answered 307")
}

// New connects to nothing.
func TestBadSettingsAreRefused(t *testing.T) {
	for want, c := range map[string]Config{
		"must start with http":      {URL: "me:secret@127.0.0.1"},
		"a template cannot choose":  {URL: "http://127.0.0.1{{.port}}/secret"},
		"GET, POST":                 {URL: "http://127.0.0.1", Method: "TRACE"},
		"oauth needs access.url":    {URL: "http://127.0.0.1", OAuth: OAuth{Access: TokenRequest{Body: "secret"}}},
		"a number of seconds":       {URL: "http://127.0.0.1", OAuth: OAuth{Access: TokenRequest{URL: "http://127.0.0.1"}, Expire: "1h"}},
		egress.ErrLinkLocal.Error(): {URL: "http://[fe80::1]/secret"},
	} {
		_, err := New(c, 1, nil)
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "secret")
	}
}

// authority answers in memory, so that time can be virtual.
type authority struct {
	calls  []string
	broken map[string]bool
}

func (a *authority) RoundTrip(r *http.Request) (*http.Response, error) {
	var body bytes.Buffer
	_, _ = body.ReadFrom(r.Body)
	a.calls = append(a.calls, r.URL.Path+" "+body.String())
	w := httptest.NewRecorder()
	switch {
	case a.broken[r.URL.Path]:
		w.WriteHeader(http.StatusForbidden)
	case r.URL.Path == "/login":
		fmt.Fprintf(w, `{"token":"t%d","again":"r%[1]d","expires_in":60}`, len(a.calls))
	default:
		fmt.Fprintf(w, `{"token":"t%d"}`, len(a.calls))
	}
	return w.Result(), nil
}

func TestATokenIsRenewedInTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		login, err := NewLogin(OAuth{
			Access:  TokenRequest{URL: "http://127.0.0.1/login", Body: "pass{{word"},
			Refresh: TokenRequest{URL: "http://127.0.0.1/refresh", Body: "{{.again}}"},
		}, connect.Web{})
		require.NoError(t, err)
		a := &authority{broken: map[string]bool{}}
		tokenAfter := func(wait time.Duration) any {
			time.Sleep(wait)
			fields, err := login.Fields(t.Context(), a)
			if err != nil {
				return err.Error()
			}
			return fields["token"]
		}
		assert.Equal(t, []any{"t1", "t1", "t2", "t3"}, []any{tokenAfter(0), tokenAfter(29 * time.Second), tokenAfter(time.Second), tokenAfter(time.Hour)})
		a.broken["/refresh"] = true
		assert.Equal(t, "t5", tokenAfter(time.Minute))
		assert.Equal(t, []string{"/login pass{{word", "/refresh r1", "/refresh r1", "/refresh r1", "/login pass{{word"}, a.calls)
		a.broken["/login"] = true
		assert.Equal(t, "t5", tokenAfter(time.Minute))
		login.Refused()
		assert.Equal(t, "the login has failed: 127.0.0.1: the server answered 403 Forbidden", tokenAfter(0))
	})
}
