package server_test

import (
	"fmt"
	"net/http"
	"os"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/rulego/rulego"
	"github.com/rulego/rulego/api/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/internal/stream"
	"github.com/weirsql/weir/internal/testchain"
)

// stubNode does with each message what a test says.
type stubNode struct {
	nodeType string
	onMsg    func(types.RuleContext, types.RuleMsg)
}

func (n *stubNode) Type() string                                       { return n.nodeType }
func (n *stubNode) New() types.Node                                    { return n }
func (*stubNode) Init(types.Config, types.Configuration) error         { return nil }
func (*stubNode) Destroy()                                             {}
func (n *stubNode) OnMsg(ctx types.RuleContext, message types.RuleMsg) { n.onMsg(ctx, message) }

// stub returns the JSON of a node with the id "stub". Its tests are not parallel, since others list the registry.
func stub(t *testing.T, onMsg func(types.RuleContext, types.RuleMsg)) string {
	t.Helper()
	node := &stubNode{"test/" + t.Name(), onMsg}
	require.NoError(t, rulego.Registry.Register(node))
	t.Cleanup(func() { assert.NoError(t, rulego.Registry.Unregister(node.nodeType)) })
	return fmt.Sprintf(`{"id": "stub", "type": %q}`, node.nodeType)
}

func TestAStopLosesNoMessageThatWasAccepted(t *testing.T) {
	t.Parallel()
	s := serve(t, t.TempDir())
	s.save("plant", chain("plant", aggregator(counting)))
	var accepted atomic.Int64
	var isOver atomic.Bool
	var senders sync.WaitGroup
	for _, route := range []string{"notify", "notify", "execute"} {
		senders.Go(func() {
			for !isOver.Load() {
				if status, answer := s.ask("POST /api/v1/rules/plant/"+route+"/reading", "{}"); status == http.StatusOK {
					accepted.Add(1)
				} else {
					assert.Equal(t, http.StatusConflict, status, answer)
				}
			}
		})
	}
	for range 5 {
		before := accepted.Load()
		testchain.Await(t, func() bool { return accepted.Load() > before })
		s.must("POST /api/v1/rules/plant/operate/stop", "")
		s.must("POST /api/v1/rules/plant/operate/start", "")
	}
	isOver.Store(true)
	senders.Wait()
	testchain.Await(t, func() bool { return s.rows("plant") == fmt.Sprintf(`[{"n":%d}]`, accepted.Load()) }, &s.log)
}

func TestAFullChainHoldsUpNoOtherAndFinishesBeforeItStops(t *testing.T) {
	const room = 256
	s, release := serve(t, t.TempDir()), make(chan struct{})
	held := stub(t, func(ctx types.RuleContext, message types.RuleMsg) {
		<-release
		ctx.TellSuccess(message)
	})
	s.save("slow", chain("slow", held+", "+aggregator(counting), `"connections": [{"fromId": "stub", "toId": "q", "type": "Success"}]`))
	s.save("other", chain("other", aggregator(counting)))
	var senders sync.WaitGroup
	for range room {
		senders.Go(func() { s.must("POST /api/v1/rules/slow/notify/reading", "{}") })
	}
	senders.Wait()
	s.send("other", "{}")

	senders.Go(func() { s.must("POST /api/v1/rules/slow/operate/stop", "") })
	s.refused("POST /api/v1/rules/slow/notify/reading", "{}", http.StatusConflict, "is not running")
	close(release)
	senders.Wait()
	s.must("POST /api/v1/rules/slow/operate/start", "")
	assert.JSONEq(t, fmt.Sprintf(`[{"n":%d}]`, room), s.rows("slow"))
}

func TestANotificationThatAChainCannotTakeIsRefused(t *testing.T) {
	s := serve(t, t.TempDir())
	s.save("plant", chain("plant", stub(t, func(ctx types.RuleContext, message types.RuleMsg) {
		ctx.TellFailure(message, &stream.NotNowError{Err: os.ErrPermission})
	})))
	// On a busy machine the answer may not wait for the node.
	testchain.Await(t, func() bool {
		status, _ := s.ask("POST /api/v1/rules/plant/notify/reading", "{}")
		return status == http.StatusServiceUnavailable
	})

	s.save("feed", chain("feed", "", `"endpoints": [{"type": "endpoint/streamMemory", "routers": [{"from": {"path": "a"}, "to": {"path": "plant"}}]}]`))
	s.refused("POST /api/v1/rules/feed/notify/reading", "{}", http.StatusBadRequest, "no nodes")
}
