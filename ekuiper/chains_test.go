package ekuiper

import (
	"bytes"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/rulego/rulego/api/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const handMade = `{"ruleChain": {"id": "mine"}, "metadata": {"nodes": [{"id": "q", "type": "x/streamTransform", "configuration": {"sql": "SELECT 1 AS one FROM stream"}}]}}`

func TestARuleNeverReplacesAnotherChain(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.declare(pushed("demo"))
	require.NoError(t, s.folder.Save("mine", []byte(handMade)))
	s.refuses("PUT /rules/mine", s.rule("mine", counting), http.StatusBadRequest, "taken by a chain that is not a rule")

	s.do("POST /rules", s.rule("r", counting))
	require.NoError(t, s.folder.Save("r", []byte(handMade)))
	s.refuses("POST /rules/r/start", nil, http.StatusBadRequest, "taken by a chain that is not a rule")
	s.do("DELETE /rules/r")
	s.do("POST /data/import", object{"content": `{"streams": {}}`})
	s.restart()
	assert.Equal(t, []string{"mine", "r"}, s.chains())
}

func TestARuleFollowsWhatIsDoneToItsChain(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.declare(pushed("demo", `SHARED="true"`))
	s.do("POST /rules", s.rule("r", "SELECT a FROM demo"))
	enable := func(isEnabled bool) {
		require.NoError(t, s.folder.Change("r", func(chain *types.RuleChain) error {
			chain.RuleChain.Disabled = !isEnabled
			return nil
		}))
	}
	enable(false)
	assert.Equal(t, "stopped", s.state("r"))
	assert.Equal(t, []string{"r (off)", "stream--demo (off)"}, s.chains())
	enable(true)
	s.pass(0)
	assert.Equal(t, []string{"r", "stream--demo"}, s.chains())

	entry, err := s.folder.Get("r")
	require.NoError(t, err)
	require.NoError(t, s.folder.Save("r", bytes.Replace(entry.Definition, []byte("SELECT a"), []byte("SELECT a AS edited"), 1)))
	s.restart()
	s.push("demo", `{"a":1}`)
	s.expect("r", `{"edited":1}`)
	s.do("POST /rules/r/restart")
	s.push("demo", `{"a":2}`)
	s.expect("r", `{"a":2}`)

	require.NoError(t, s.folder.Delete("r"))
	s.restart()
	assert.Subset(t, s.get("/rules/r/status"), object{"status": "stopped", "message": "its chain was deleted"})
	s.do("POST /rules/r/start")
	s.push("demo", `{"a":3}`)
	s.expect("r", `{"a":3}`)
}

// chainFiles returns the content of each, by name.
func (s *site) chainFiles() map[string]string {
	paths, err := filepath.Glob(filepath.Join(s.dir, "*.json"))
	require.NoError(s, err)
	files := map[string]string{}
	for _, path := range paths {
		files[filepath.Base(path)] = s.read(path)
	}
	return files
}

func (s *site) read(path string) string {
	text, err := os.ReadFile(path)
	require.NoError(s, err)
	return string(text)
}

const catalogFile = "state/ekuiper/catalog"

// restore replaces the chains' files and the catalog of a site that is stopped.
func (s *site) restore(chains map[string]string, catalog string) {
	for name := range s.chainFiles() {
		require.NoError(s, os.Remove(filepath.Join(s.dir, name)))
	}
	for name, text := range chains {
		require.NoError(s, os.WriteFile(filepath.Join(s.dir, name), []byte(text), 0o600))
	}
	require.NoError(s, os.MkdirAll(filepath.Dir(filepath.Join(s.dir, catalogFile)), 0o700))
	require.NoError(s, os.WriteFile(filepath.Join(s.dir, catalogFile), []byte(catalog), 0o600))
}

func TestACrashLeavesAChangeWholeOrUndone(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.declare(pushed("demo", `SHARED="true"`))
	replacement := object{"streams": object{"other": pushed("other")}, "rules": object{"i": s.rule("i", "SELECT a FROM other")}}
	for _, change := range []struct {
		request string
		body    any
	}{
		{"POST /rules", s.rule("r", counting)},
		{"PUT /rules/r", s.rule("r", "SELECT a FROM demo")},
		{"POST /rules/r/stop", nil},
		{"POST /rules/r/restart", nil},
		{"POST /data/import", object{"content": textOf(replacement)}},
		{"DELETE /rules/i", nil},
	} {
		type outcome struct {
			rules  string
			chains map[string]string
		}
		now := func() outcome { return outcome{s.do("GET /rules") + s.do("POST /ruleset/export"), s.chainFiles()} }
		before := now()
		s.do(change.request, change.body)
		after, catalog := now(), s.read(filepath.Join(s.dir, catalogFile))
		intent := strings.LastIndex(catalog, `"pending":true`)
		stored := intent + strings.Index(catalog[intent:], "\n") + 1
		for _, crash := range []struct {
			length     int
			left, want outcome
		}{{intent, before, before}, {stored, before, after}, {stored + 1, after, after}} {
			s.stop()
			s.restore(crash.left.chains, catalog[:crash.length])
			s.start()
			require.Equal(t, crash.want, now(), change.request)
		}
	}
}

func TestAStoredCatalogOfFormat1Opens(t *testing.T) {
	t.Parallel()
	s := newSite(t, func(s *site) { s.restore(nil, s.read("testdata/catalog-1")) })
	assert.JSONEq(t, `[{"id":"idle","name":"idle","status":"stopped","version":"","trace":false,"tags":["t"]},
		{"id":"pending","name":"pending","status":"running","version":"","trace":false,"tags":null}]`, s.do("GET /rules"))
	for path, want := range map[string]string{
		"/streams": `["demo"]`, "/tables": `["names"]`, "/udf/javascript": `["twice"]`, "/schemas/protobuf": `["plant"]`,
		"/metadata/resources": `{"sources":[{"k":"mqtt"}],"sinks":[{"k":"rest"}]}`, "/metadata/connections/yaml/mqtt": `{"c":{"server":"tcp://127.0.0.1:1883"}}`,
	} {
		assert.JSONEq(t, want, s.do("GET "+path), path)
	}
	assert.FileExists(t, s.data("schemas/protobuf/plant.proto"))
	if info, err := os.Stat(filepath.Join(s.dir, catalogFile)); assert.NoError(t, err) && runtime.GOOS != "windows" {
		assert.Equal(t, os.FileMode(0o600), info.Mode().Perm())
	}

	s.stop()
	defer s.start()
	defer s.restore(nil, "{\"format\":1}\n")
	for catalog, cause := range map[string]string{"{\"format\":2}\n": "needs a newer Weir", "{\"format\":1}\n[{\n[]\n": "line 2 is damaged"} {
		s.restore(nil, catalog)
		server, err := NewServer(s.options)
		require.NoError(t, err)
		require.ErrorContains(t, server.Start(s.folder), cause)
	}
}
