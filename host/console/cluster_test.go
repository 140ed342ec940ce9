//go:build !race

package console_test

import (
	"sync/atomic"

	"github.com/rulego/rulego/api/types"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/components/metrics"
	"github.com/weirsql/weir/internal/rulehost"
	"github.com/weirsql/weir/internal/rulehost/chain"
)

// seeWhoHoldsEachKeyGroup takes the place of the Kafka endpoint, which is what tells a node of its cluster.
func seeWhoHoldsEachKeyGroup(u *user) {
	u.addChain("x/streamAggregator", "SELECT device, count(*) AS n FROM stream GROUP BY device EMIT CHANGES")
	running, _ := u.chains.Get("plant")
	var hasJoined atomic.Bool
	node := chain.Node(running.RootRuleContext().RuleChain().(types.ChainCtx), "query").(rulehost.Bound)
	leave, err := node.Binding().Job.EnterCluster(func() metrics.Cluster {
		if !hasJoined.Load() {
			return metrics.Cluster{}
		}
		return metrics.Cluster{Name: "weir.fleet.query", Member: "here:1", KeyGroups: []metrics.KeyGroup{
			{Number: 0, Member: "here:1", IsOwn: true, Restored: 1},
			{Number: 1, Member: "here:1", IsOwn: true, Restored: 0.42},
			{Number: 2, Member: "<b>there</b>:2", Lag: 731},
			{Number: 3},
		}}
	})
	require.NoError(u.t, err)
	defer leave()
	u.signIn()
	u.click("plant")
	u.sees("[role=tabpanel]", "This member is not in the cluster")
	u.seesNo("[role=tab]", "Tap")
	hasJoined.Store(true)
	for _, text := range []string{"Running here", "Restoring, 42%", "<b>there</b>:2", "On another member", "731", "Waiting for a member"} {
		u.sees("[role=tabpanel] td", text)
	}
}
