package streamdecode_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rulego/rulego"
	"github.com/rulego/rulego/api/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir"
	"github.com/weirsql/weir/internal/rulehost"
	"github.com/weirsql/weir/internal/stream"
)

// gate passes so many messages on by "stored", and refuses the rest for now.
type gate struct{}

var gateRoom atomic.Int64

func init() {
	if err := rulego.Registry.Register(gate{}); err != nil {
		panic(err)
	}
}

func (gate) New() types.Node                              { return gate{} }
func (gate) Type() string                                 { return "test/gate" }
func (gate) Init(types.Config, types.Configuration) error { return nil }
func (gate) Destroy()                                     {}

func (gate) OnMsg(ctx types.RuleContext, msg types.RuleMsg) {
	if gateRoom.Add(-1) < 0 {
		rulehost.Defer(ctx, msg, &stream.NotNowError{Err: errors.New("away")})
		return
	}
	ctx.TellNext(msg, "stored")
}

// storedHost has a place for data.
type storedHost struct {
	*host
	folder string
}

func startIn(t *testing.T, folder string, chain []byte) storedHost {
	t.Helper()
	h, err := load(t, chain, rulehost.DataDirProperty, folder)
	require.NoError(t, err)
	return storedHost{h, folder}
}

// afterCrash returns a copy of a folder as it is now.
func afterCrash(t *testing.T, folder string) string {
	t.Helper()
	copied := t.TempDir()
	require.NoError(t, os.CopyFS(copied, os.DirFS(folder)))
	return copied
}

func TestKeptMessagesOutlastACrashAndAnEditMeanwhile(t *testing.T) {
	for name, c := range map[string]struct {
		configuration keys
		want          []string
	}{
		"payloads": {keys{"interval": "1h"}, []string{`{"id":1,"t":30}`}},
		"rows":     {keys{"interval": "1h", "key": "${msg.id}"}, []string{`{"id":2,"h":80}`, `{"id":1,"t":30}`}},
		"parts":    {keys{"interval": "1h", "mergeField": "id"}, []string{`{"id":1,"h":80,"t":30}`}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				before := startIn(t, t.TempDir(), dsl(t, []node{decoder(c.configuration)}))
				before.send(`{"id":1,"t":20}`, `{"id":2,"h":80}`, `{"id":1,"t":30}`)
				edited := dsl(t, []node{decoder(keys{"interval": "1m", "key": "topic", "mergeField": "other"})})
				after := startIn(t, afterCrash(t, before.folder), edited)
				pass(2 * time.Second)
				endings := after.take(types.Success)
				require.Len(t, endings, len(c.want))
				for i, e := range endings {
					assert.Equal(t, []any{c.want[i], "reading", "t", "true"}, []any{e.data, e.Type, e.Metadata.GetValue("topic"), e.Metadata.GetValue("flushed")})
				}

				again := startIn(t, afterCrash(t, after.folder), edited)
				pass(2 * time.Second)
				assert.Empty(t, again.take(types.Success))
			})
		})
	}
}

func gatedChain(t *testing.T) []byte {
	t.Helper()
	return dsl(t, []node{decoder(keys{"interval": "1s", "key": "${msg.id}"}), {"gate", "test/gate", nil}}, "d Success gate")
}

func TestAnOutageLosesNoKeptMessage(t *testing.T) {
	for name, event := range map[string]func(t *testing.T, h storedHost) storedHost{
		"a long wait": func(_ *testing.T, h storedHost) storedHost { return h },
		"a flush": func(_ *testing.T, h storedHost) storedHost {
			weir.Flush(h)
			return h
		},
		"a reload": func(t *testing.T, h storedHost) storedHost {
			t.Helper()
			require.NoError(t, h.ReloadSelf(gatedChain(t)))
			return h
		},
		"a stop": func(t *testing.T, h storedHost) storedHost {
			t.Helper()
			h.stop()
			return startIn(t, h.folder, gatedChain(t))
		},
		"a crash": func(t *testing.T, h storedHost) storedHost {
			t.Helper()
			folder := afterCrash(t, h.folder)
			h.stop()
			return startIn(t, folder, gatedChain(t))
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				gateRoom.Store(1)
				h := startIn(t, t.TempDir(), gatedChain(t))
				h.send(`[{"id":1},{"id":2},{"id":3}]`)
				pass(time.Minute)
				h.send(`{"id":4}`)
				require.Equal(t, []string{`{"id":1}`}, h.data("stored"))
				h = event(t, h)
				pass(time.Minute)
				gateRoom.Store(100)
				pass(time.Minute)
				assert.Equal(t, []string{`{"id":2}`, `{"id":3}`, `{"id":4}`}, h.data("stored"))
			})
		})
	}
}

func TestAKeptMessageCountsOnceThoughACrashComesBeforeItIsCrossedOff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sum := node{"q", "x/streamTransform", keys{"sql": "SELECT acc_sum(v) AS total FROM stream"}}
		chain := dsl(t, []node{decoder(keys{"interval": "1s"}), sum, sinkNode(3 * time.Second)}, "d Success q", "q Success sink")
		before := startIn(t, t.TempDir(), chain)
		before.send(`{"v":5}`)
		pass(2 * time.Second)
		after := startIn(t, afterCrash(t, before.folder), chain)
		pass(time.Minute)
		after.send(`{"v":1}`)
		pass(time.Minute)
		assert.Equal(t, []string{`{"total":5}`, `{"total":6}`}, after.data("stored"))
	})
}

func TestARateLimitPassesOverWhatItHasHad(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		chain := dsl(t, []node{decoder(keys{"interval": "1s"})})
		sendAt := func(h storedHost, offset uint64) {
			inlet, err := rulehost.FindInlet(h.pool, "test:d")
			require.NoError(t, err)
			read := &stream.Message{Position: stream.Position{Origin: 7, Offset: stream.Offset{Minor: offset}, Run: stream.NewRun()}}
			require.NoError(t, inlet.Send(rulehost.Request{Context: t.Context(), Msg: message("t", fmt.Sprintf(`{"v":%d}`, offset)), Read: read}))
			pass(2 * time.Second)
		}
		h := startIn(t, t.TempDir(), chain)
		sendAt(h, 1)
		for next := uint64(2); next < 4; next++ { // the second start reads a file that was written afresh
			h = startIn(t, afterCrash(t, h.folder), chain)
			sendAt(h, 1)
			sendAt(h, next)
			assert.Equal(t, []string{fmt.Sprintf(`{"v":%d}`, next)}, h.data(types.Success))
		}
	})
}

func TestAMessageThatCannotBeStoredIsNotTaken(t *testing.T) {
	h := startIn(t, t.TempDir(), dsl(t, []node{decoder(keys{"interval": "1h"})}))
	require.NoError(t, os.WriteFile(filepath.Join(h.folder, "test"), nil, 0o600))
	h.rejects(t, `{"v":1}`, "storage", "the kept messages cannot be read")
}

func TestCredentialsOfAKeptMessageStayOffTheDisk(t *testing.T) {
	h := startIn(t, t.TempDir(), dsl(t, []node{decoder(keys{"interval": "1h"})}))
	msg := message("t", `{"v":"reading"}`)
	msg.Metadata.PutValue("Authorization", "hunter2")
	h.OnMsgAndWait(msg)
	stored, err := os.ReadFile(filepath.Join(h.folder, "test", "d.kept", "messages"))
	require.NoError(t, err)
	assert.Contains(t, string(stored), `{"v":"reading"}`)
	assert.NotContains(t, string(stored), "hunter2")
}

func TestStoredKeptMessagesOpen(t *testing.T) {
	const fixture = "testdata/kept2"
	synctest.Test(t, func(t *testing.T) {
		if _, err := os.Stat(fixture); err != nil && *addFixtures {
			gateRoom.Store(1)
			h := startIn(t, t.TempDir(), gatedChain(t))
			h.send(`[{"id":1},{"id":2}]`)
			pass(2 * time.Second)
			h.send(`{"id":3}`)
			require.NoError(t, os.CopyFS(fixture, os.DirFS(h.folder)))
			h.stop()
		}
		gateRoom.Store(100)
		h := startIn(t, afterCrash(t, fixture), gatedChain(t))
		pass(2 * time.Second)
		assert.Equal(t, []string{`{"id":2}`, `{"id":3}`}, h.data("stored"))
	})
}
