package ekuiper

import (
	"context"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTokens(t *testing.T) {
	t.Parallel()
	keys := t.TempDir()
	_, err := NewServer(Options{Data: keys, Keys: keys})
	require.ErrorContains(t, err, "holds no RSA public key")
	key, err := rsa.GenerateKey(rand.Reader, 1024)
	require.NoError(t, err)
	public := pem.EncodeToMemory(&pem.Block{Type: "RSA PUBLIC KEY", Bytes: x509.MarshalPKCS1PublicKey(&key.PublicKey)})
	require.NoError(t, os.WriteFile(filepath.Join(keys, "plant.pub"), public, 0o600))
	s := newSite(t, func(s *site) { s.options.Keys = keys })
	sign := func(method jwt.SigningMethod, with any, claims jwt.MapClaims) {
		token, err := jwt.NewWithClaims(method, claims).SignedString(with)
		require.NoError(t, err)
		s.header.Set("Authorization", token)
	}
	s.do("GET /ping")
	s.do("GET /")
	s.refuses("GET /rules", nil, http.StatusUnauthorized, "missing_token")
	s.refuses("POST /batch/req", `[{"method":"GET","path":"/rules"}]`, http.StatusUnauthorized, "missing_token")
	for cause, claims := range map[string]jwt.MapClaims{
		"should contain eKuiper": {"iss": "plant.pub", "aud": "other"},
		"not found target key":   {"iss": "./plant.pub", "aud": "eKuiper"},
		"expired":                {"iss": "plant.pub", "aud": "eKuiper", "exp": time.Now().Add(-time.Minute).Unix()},
	} {
		sign(jwt.SigningMethodRS256, key, claims)
		s.refuses("GET /rules", nil, http.StatusUnauthorized, cause)
	}
	valid := jwt.MapClaims{"iss": "plant.pub", "aud": "eKuiper"}
	sign(jwt.SigningMethodHS256, public, valid)
	s.refuses("GET /rules", nil, http.StatusUnauthorized, "HS256 is invalid")
	sign(jwt.SigningMethodRS256, key, valid)
	s.do("GET /rules")
}

func TestOtherSitesAreRefused(t *testing.T) {
	t.Parallel()
	s := newSite(t, func(s *site) { s.options.Proxies = []string{"gateway.example"} })
	for name, value := range map[string]string{"Origin": "http://other.example", "Host": "other.example", "Sec-Fetch-Site": "cross-site"} {
		s.header = http.Header{name: {value}}
		s.refuses("GET /stop", nil, http.StatusForbidden, "")
	}
	s.header = http.Header{"Host": {"gateway.example"}, "Origin": {"https://gateway.example"}}
	s.do("GET /rules")

	// This request is made up, and goes over no network.
	arrival := context.WithValue(t.Context(), http.LocalAddrContextKey, &net.TCPAddr{IP: net.IPv4(192, 0, 2, 1)})
	response := httptest.NewRecorder()
	s.server.ServeHTTP(response, httptest.NewRequestWithContext(arrival, http.MethodGet, "http://localhost/rules", nil))
	assert.Equal(t, http.StatusForbidden, response.Code)
}

func TestFilesStayInTheDataFolder(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	outside := filepath.Join(t.TempDir(), "outside.json")
	require.NoError(t, os.WriteFile(outside, []byte("[]"), 0o600))
	require.NoError(t, os.Symlink(filepath.Dir(outside), s.data("uploads/link")))
	s.declare(pushed("demo"))
	s.do("PUT /metadata/sources/file/confKeys/k", object{"path": filepath.Dir(outside)})
	s.declare(`CREATE STREAM stored () WITH (TYPE="file", DATASOURCE="outside.json", CONF_KEY="k")`)
	for _, name := range []string{"../a", outside, "link/outside.json"} {
		s.refuses("POST /config/uploads", object{"name": name, "content": "x"}, http.StatusBadRequest, "")
		s.refuses("POST /data/import", object{"content": textOf(object{"uploads": object{name: object{"name": name, "content": "x"}}})}, http.StatusBadRequest, "")
	}
	for _, path := range []string{outside, s.data("uploads/link/outside.json"), s.data("../../state/ekuiper/catalog")} {
		s.refuses("POST /config/uploads", object{"name": "copy", "file": "file://" + path}, http.StatusBadRequest, "outside the data folder")
		s.refuses("POST /rules", s.rule("w", counting, "actions", []object{{"file": object{"path": path}}}), http.StatusBadRequest, "outside the data folder")
	}
	s.refuses("POST /rules", s.rule("r", "SELECT * FROM stored"), http.StatusBadRequest, "outside the data folder")
	s.refuses("POST /schemas/protobuf", object{"name": "../p", "content": `syntax = "proto3";`}, http.StatusBadRequest, "invalid characters")
	s.refuses("DELETE /config/uploads/link%2Foutside.json", nil, http.StatusBadRequest, "")
	assert.Equal(t, "[]", s.read(outside))
}

func TestWhatIsSentStaysText(t *testing.T) {
	t.Setenv("PLANT_NOTE", "the machine's own")
	s := newSite(t)
	s.declare(pushed("demo"))
	s.do("POST /rules", s.rule("r", `SELECT "${global.PLANT_NOTE} ${vars.x}" AS v FROM demo`))
	s.restart()
	s.push("demo", "{}")
	s.expect("r", `{"v":"${global.PLANT_NOTE} ${vars.x}"}`)
}

func TestLimitsAndSecrets(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.refuses("POST /rules", strings.Repeat(" ", usualBody+1), http.StatusRequestEntityTooLarge, "the limit is 1 MiB")
	s.refuses("POST /batch/req", make([]object, mostBatched+1), http.StatusBadRequest, "up to 256")
	assert.Contains(t, s.do("POST /batch/req", `[{"method":"POST","path":"/batch/req","body":"[]"}]`), "cannot hold another")

	const password = "correct-horse-battery"
	s.declare(pushed("demo"))
	for _, rule := range []any{`{"actions":[{"mqtt":{"password":"` + password + `"}}`, s.rule("r", counting, "actions", []object{{"mqtt": object{"password": password, "qos": password}}})} {
		status, text := s.send(s.web.URL, "POST /rules", rule)
		assert.Equal(t, http.StatusBadRequest, status)
		assert.NotContains(t, text+s.logged(), password)
	}
	s.do("PUT /metadata/sources/mqtt/confKeys/k", object{"password": password})
	s.do("DELETE /metadata/sources/mqtt/confKeys/k")
	s.restart()
	assert.NotContains(t, s.read(filepath.Join(s.dir, catalogFile)), password)
}
