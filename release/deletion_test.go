package release

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rulego/rulego"
	"github.com/rulego/rulego/api/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/internal/rulehost/chainfile"
	"github.com/weirsql/weir/internal/testchain"
)

// server keeps the chain "test" in files as RuleGo-Server does, and takes its steps in the same order.
type server struct {
	*user
	dataDir string
	// node has the keys of the chain's one node, which numbers its rows.
	node testchain.Keys
	// file is the chain's, since its last save.
	file string
	// stampsAgo dates the saves back, in place of a wait between a save and what follows.
	stampsAgo time.Duration
	log       *warnings
}

type warnings struct {
	types.Logger
	lines chan string
}

func (*warnings) Printf(string, ...any)              {}
func (w *warnings) Warnf(format string, args ...any) { w.lines <- fmt.Sprintf(format, args...) }

// newServer returns one whose chain has had two rows.
func newServer(t *testing.T, node testchain.Keys) *server {
	t.Helper()
	s := &server{dataDir: t.TempDir(), node: testchain.Keys{"sql": "SELECT row_number() OVER () AS n FROM stream"}, stampsAgo: time.Hour}
	maps.Copy(s.node, node)
	s.start(t)
	require.NoError(t, s.post(nil))
	s.stampsAgo = 0
	if _, ok := chainfile.StoreOf(s.dataDir, s.name).Identify(&types.RuleChainBaseInfo{ID: "test"}); !ok {
		t.Skip("the file system keeps no times of birth")
	}
	s.expectRow(1)
	s.expectRow(2)
	return s
}

// start loads no chain, as when the one chain is undeployed.
func (s *server) start(t *testing.T) {
	t.Helper()
	s.user, s.log = newUser(t, s.dataDir), &warnings{types.DefaultLogger(), make(chan string, 100)}
	s.config.Logger = s.log
}

func (s *server) restart() {
	s.pool.Stop()
	s.start(s.t)
}

func (s *server) path(name string) string {
	return filepath.Join(s.dataDir, "workflows", s.name, "rules", name)
}

func (s *server) write(name string, text []byte) {
	require.NoError(s.t, os.MkdirAll(filepath.Dir(s.path(name)), 0o700))
	require.NoError(s.t, os.WriteFile(s.path(name), text, 0o600))
}

func (s *server) read(name string) []byte {
	text, err := os.ReadFile(s.path(name))
	require.NoError(s.t, err)
	return text
}

// stamped returns the chain with the additionalInfo that a client has sent, and what the server adds.
func (s *server) stamped(sent testchain.Keys) []byte {
	var chain types.RuleChain
	require.NoError(s.t, json.Unmarshal(testchain.DSL(s.t, testchain.Node{Type: "x/streamTransform", Keys: s.node}), &chain))
	now := time.Now().Add(-s.stampsAgo).Format("2006/01/02 15:04:05")
	chain.RuleChain.AdditionalInfo = testchain.Keys{"username": s.name, "createTime": now, "updateTime": now}
	maps.Copy(chain.RuleChain.AdditionalInfo, sent)
	text, err := json.Marshal(chain)
	require.NoError(s.t, err)
	return text
}

func (s *server) store(sent testchain.Keys) {
	category, _ := sent["category"].(string)
	s.file = filepath.Join(category, "test.json")
	s.write(s.file, s.stamped(sent))
	s.write("index", []byte(`{"rules": {"test": {}}}`))
}

func (s *server) load(dsl []byte) error {
	if running, ok := s.pool.Get("test"); ok {
		return running.ReloadSelf(dsl)
	}
	_, err := s.pool.New("test", dsl, rulego.WithConfig(s.config))
	return err
}

func (s *server) post(sent testchain.Keys) error {
	s.store(sent)
	return s.load(s.read(s.file))
}

func (s *server) mustPost(sent testchain.Keys) { require.NoError(s.t, s.post(sent)) }
func (s *server) deploy()                      { require.NoError(s.t, s.load(s.read(s.file))) }

func (s *server) postBroken() {
	good := s.node
	s.node = testchain.Keys{"sql": "SELEKT"}
	require.Error(s.t, s.post(nil))
	s.node = good
}

func (s *server) undeploy() {
	s.pool.Del("test")
	s.write(s.file, s.read(s.file))
}

func (s *server) delete() {
	s.pool.Del("test")
	require.NoError(s.t, os.Remove(s.path(s.file)))
	s.write("index", []byte(`{"rules": {}}`))
}

// replaceFile does what sed -i and many editors do.
func (s *server) replaceFile() {
	s.write("edited", s.read(s.file))
	require.NoError(s.t, os.Rename(s.path("edited"), s.path(s.file)))
}

func (s *server) moveToACopy() {
	s.pool.Stop()
	copied := s.t.TempDir()
	require.NoError(s.t, os.CopyFS(copied, os.DirFS(s.dataDir)))
	s.dataDir = copied
	s.start(s.t)
}

func (s *server) expectRow(number int) {
	s.t.Helper()
	running, ok := s.pool.Get("test")
	require.True(s.t, ok)
	var result string
	running.OnMsgAndWait(testchain.Message("{}"), types.WithOnEnd(func(_ types.RuleContext, msg types.RuleMsg, _ error, _ string) { result = msg.GetData() }))
	require.JSONEq(s.t, fmt.Sprintf(`{"n": %d}`, number), result)
}

func (s *server) setAside(pattern string) []string {
	paths, err := filepath.Glob(filepath.Join(s.dataDir, pattern+".set-aside-*"))
	require.NoError(s.t, err)
	return paths
}

// play takes steps that are separated by commas.
func (s *server) play(steps string) {
	known := map[string]func(){
		"delete": s.delete, "undeploy": s.undeploy, "deploy": s.deploy, "restart": s.restart,
		"save broken": s.postBroken, "replace the file": s.replaceFile, "move to a copy": s.moveToACopy,
		"save":                     func() { s.mustPost(nil) },
		"save disabled":            func() { s.store(nil) },
		"save in a category":       func() { s.mustPost(testchain.Keys{"category": "plant/north"}) },
		"save with old createTime": func() { s.mustPost(testchain.Keys{"createTime": "2020/01/02 03:04:05"}) },
		"load before storing":      func() { require.NoError(s.t, s.load(s.stamped(nil))) },
		"remove the file":          func() { require.NoError(s.t, os.Remove(s.path(s.file))) },
		"remove the store":         func() { require.NoError(s.t, os.RemoveAll(s.path("."))) },
		"damage the owner":         func() { require.NoError(s.t, os.Truncate(s.ownerFile(), 5)) },
		"remove the owner":         func() { require.NoError(s.t, os.Remove(s.ownerFile())) },
		"date the next save ahead": func() { s.stampsAgo = -time.Hour },
	}
	for step := range strings.SplitSeq(steps, ", ") {
		require.Contains(s.t, known, step)
		known[step]()
	}
}

func (s *server) ownerFile() string { return filepath.Join(s.dataDir, "weir", s.name, "test.owner") }

func TestServerSetsAsideTheStateOfADeletedChain(t *testing.T) {
	for _, steps := range []string{
		"delete, save",
		"delete, save with old createTime",
		"delete, save in a category",
		"delete, save broken, save",
		"delete, save disabled, restart, deploy",
		"delete, load before storing, save",
		"delete, restart, save",
		"undeploy, delete, save",
		"undeploy, restart, delete, restart, save",
		"save in a category, delete, save in a category",
		"move to a copy, deploy, delete, save",
	} {
		t.Run(steps, func(t *testing.T) {
			s := newServer(t, nil)
			s.play(steps)
			s.expectRow(1)
			s.play("restart, deploy")
			s.expectRow(2)
			assert.Len(t, s.setAside("weir/admin/test"), 1)
		})
	}
}

func TestServerKeepsTheStateOfAChainThatWasNotDeleted(t *testing.T) {
	for _, steps := range []string{
		"save",
		"undeploy, deploy",
		"undeploy, save",
		"undeploy, load before storing",
		"undeploy, save in a category",
		"restart, deploy",
		"save broken, restart, save",
		"move to a copy, deploy",
		"move to a copy, save",
		"replace the file, save",
		"undeploy, replace the file, deploy",
		"undeploy, replace the file, date the next save ahead, save",
		"undeploy, remove the file, load before storing",
		"undeploy, remove the store, save",
		"undeploy, damage the owner, save",
		"undeploy, remove the owner, save",
	} {
		t.Run(steps, func(t *testing.T) {
			s := newServer(t, nil)
			s.play(steps)
			s.expectRow(3)
			assert.Empty(t, s.setAside("weir/admin/test"))
		})
	}
}

func TestServerSetsAsideAStateDirAndSaysHowToFindIt(t *testing.T) {
	s := newServer(t, testchain.Keys{"stateDir": "state"})
	s.play("delete, save")
	s.expectRow(1)
	aside := s.setAside("state/test/0")
	require.Len(t, aside, 1)
	require.Len(t, s.log.lines, 1)
	assert.Contains(t, <-s.log.lines, "was set aside as "+filepath.Base(aside[0])+": it is the state of a deleted chain")

	s.undeploy()
	folder := filepath.Join(s.dataDir, "state", "test", "0")
	require.NoError(t, os.RemoveAll(folder))
	require.NoError(t, os.Rename(aside[0], folder))
	s.deploy()
	s.expectRow(3)
}

func TestServerLeavesAStateDirThatAnotherUserHasOpen(t *testing.T) {
	first := newServer(t, testchain.Keys{"stateDir": "state"})
	first.delete()
	second := &server{dataDir: first.dataDir, node: first.node}
	second.start(t)
	second.name = "second"
	second.mustPost(nil)

	require.ErrorContains(t, first.post(nil), "in use")
	assert.Empty(t, first.setAside("state/test/0"))
	second.expectRow(3)
}
