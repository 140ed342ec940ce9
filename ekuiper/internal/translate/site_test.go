package translate_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rulego/rulego/api/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir"
	_ "github.com/weirsql/weir/all"
	"github.com/weirsql/weir/components/metrics"
	"github.com/weirsql/weir/ekuiper/internal/catalog"
	"github.com/weirsql/weir/ekuiper/internal/props"
	"github.com/weirsql/weir/ekuiper/internal/translate"
	"github.com/weirsql/weir/engine/declaration"
	"github.com/weirsql/weir/host"
	"github.com/weirsql/weir/host/variables"
	"github.com/weirsql/weir/internal/rulehost/chain"
)

// site runs translated rules as weir serve does. Each posts its rows, one at a time, to a server of the test's.
type site struct {
	t       *testing.T
	catalog *catalog.Catalog
	place   translate.Place
	path    string
	folder  *host.Folder
	sink    string

	mu     sync.Mutex
	posted map[string][]string
	log    strings.Builder
}

func newSite(t *testing.T, statements ...string) *site {
	t.Helper()
	s := &site{t: t, catalog: catalog.New(), path: t.TempDir(), posted: map[string][]string{}}
	s.place = translate.Place{Data: props.Folder(t.TempDir()), IsManaged: true}
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body) // one that is cut short fails the comparison
		s.mu.Lock()
		defer s.mu.Unlock()
		s.posted[request.URL.Path[1:]] = append(s.posted[request.URL.Path[1:]], string(body))
	}))
	t.Cleanup(server.Close)
	s.sink = server.URL
	s.create(statements...)
	return s
}

func (s *site) Write(line []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.log.Write(line)
}

func (s *site) create(statements ...string) {
	s.t.Helper()
	for _, text := range statements {
		statement, err := declaration.Parse(text)
		require.NoError(s.t, err)
		if statement.Kind == declaration.Table {
			s.catalog.Tables[statement.Name] = text
		} else {
			s.catalog.Streams[statement.Name] = text
		}
	}
}

func object(t *testing.T, text string) (properties catalog.Props) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(text), &properties))
	return properties
}

// key sets a configuration key to some JSON.
func (s *site) key(sourceType, key, format string, args ...any) {
	s.t.Helper()
	catalog.SetKey(s.catalog.SourceKeys, sourceType, key, object(s.t, fmt.Sprintf(format, args...)))
}

// write puts a file in the data folder, with a time at which it has long been whole.
func (s *site) write(name, content string) string {
	s.t.Helper()
	path, staged := filepath.Join(string(s.place.Data), name), filepath.Join(string(s.place.Data), ".staged")
	require.NoError(s.t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(s.t, os.WriteFile(staged, []byte(content), 0o600))
	require.NoError(s.t, os.Chtimes(staged, time.Time{}, time.Now().Add(-time.Minute)))
	require.NoError(s.t, os.Rename(staged, path))
	return path
}

// open starts the host, with the chains that an earlier one has saved.
func (s *site) open() {
	s.t.Helper()
	var err error
	s.folder, err = host.OpenFolder(s.path, variables.Environment{}, host.Outcomes{Results: func([]byte) {}, Failure: func(host.Failure) {}}, s)
	require.NoError(s.t, err)
	folder := s.folder
	s.t.Cleanup(func() { assert.NoError(s.t, folder.Close()) })
	_, err = folder.Reload()
	require.NoError(s.t, err)
}

func (s *site) rule(id, sql string) catalog.Rule {
	return catalog.Rule{ID: id, SQL: sql, Actions: []map[string]catalog.Props{{"rest": {"url": s.sink + "/" + id, "method": "POST", "sendSingle": true}}}}
}

// run starts or updates a rule, and waits until its sources have connected.
func (s *site) run(id, sql string) *translate.Translation {
	s.t.Helper()
	return s.start(s.rule(id, sql))
}

func (s *site) start(rule catalog.Rule) *translate.Translation {
	s.t.Helper()
	translation, err := translate.Rule(s.catalog, rule, s.place)
	require.NoError(s.t, err)
	s.save(translation)
	return translation
}

func (s *site) save(translation *translate.Translation) {
	s.t.Helper()
	if s.folder == nil {
		s.open()
	}
	for _, chain := range append([]translate.Chain{translation.Chain}, translation.Shared...) {
		assert.Empty(s.t, s.folder.Check(chain.ID, chain.JSON).Findings)
		require.NoError(s.t, s.folder.Save(chain.ID, chain.JSON))
		s.until(func() bool {
			return !slices.ContainsFunc(s.sources(chain.ID), func(source metrics.Source) bool { return source.Fault != nil })
		})
	}
}

func (s *site) sources(chainID string) []metrics.Source {
	running, _ := s.folder.Pool().Get(chainID)
	return weir.Sources(running)
}

// awaitTaken waits until a rule has taken so many messages of a stream or a table.
func (s *site) awaitTaken(rule, name string, count int64) {
	s.t.Helper()
	s.until(func() bool {
		return slices.ContainsFunc(s.sources(rule), func(source metrics.Source) bool { return source.ID == "source_"+name && source.Taken >= count })
	})
}

func (s *site) stop(translation *translate.Translation) {
	s.t.Helper()
	for _, source := range translation.Sources {
		if !source.KeepsSession {
			running, _ := s.folder.Pool().Get(translation.Chain.ID)
			chain.EndSession(running, source.Endpoint)
		}
	}
	require.NoError(s.t, s.folder.Change(translation.Chain.ID, func(chain *types.RuleChain) error {
		chain.RuleChain.Disabled = true
		return nil
	}))
}

func (s *site) until(met func() bool) {
	s.t.Helper()
	if !assert.Eventually(s.t, met, 20*time.Second, 2*time.Millisecond) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.t.Fatalf("posted: %v\nlog: %s", s.posted, s.log.String())
	}
}

// await returns the next rows that a rule posts.
func (s *site) await(rule string, count int) (rows []string) {
	s.t.Helper()
	s.until(func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		if len(s.posted[rule]) < count {
			return false
		}
		rows, s.posted[rule] = s.posted[rule][:count], s.posted[rule][count:]
		return true
	})
	return rows
}

func (s *site) expect(rule string, rows ...string) {
	s.t.Helper()
	assert.Equal(s.t, rows, s.await(rule, len(rows)))
}
