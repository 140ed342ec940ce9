package streamneuron

import (
	"testing"

	"github.com/rulego/rulego/api/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/internal/testchain"
	"github.com/weirsql/weir/internal/testserver"
	"github.com/weirsql/weir/sinks/streamtoneuron"
	"github.com/weirsql/weir/sources/internal/sourcetest"
)

// The socket sends back what the sinks write, over the one connection that the endpoint reads.
func TestSinksWriteTagsOverTheEndpointsSocket(t *testing.T) {
	for _, transport := range []string{"tcp", "ipc"} {
		t.Run(transport, func(t *testing.T) {
			t.Parallel()
			neuron := testserver.NNG(t, transport, "pair0")
			writing := func(k sourcetest.Keys) *testchain.Chain {
				k["server"] = neuron.URL
				return testchain.Start(t, testchain.Node{Type: streamtoneuron.Type, Keys: k})
			}
			all := writing(sourcetest.Keys{"nodeName": "plc1", "groupName": "g1"})
			some := writing(sourcetest.Keys{"nodeName": "${msg.plc}", "groupName": "g1", "tags": []string{"fan", "valve"}})
			raw := writing(sourcetest.Keys{"raw": true})
			c := sourcetest.Start(t, reading(neuron.URL))
			c.AwaitSource(sourcetest.Away)

			sent := make(chan string)
			go func() { sent <- all.Send(`[{"fan":1,"off":null,"mode":"a\"b"},{"fan":0.5}]`).Relation }()
			all.AwaitLog("tried again")
			neuron.Start()
			neuron.Echo(4)
			require.Equal(t, types.Success, <-sent)
			assert.Equal(t, `[{"plc":"plc3"},{"fan":1}]`, some.Send(`[{"plc":"plc2","valve":true,"x":1},{"plc":"plc3"},{"fan":1}]`).Data)
			raw.Send(`{"node_name":"plc4","group_name":"g","tag_name":"t","value":1}`)
			assert.Equal(t, []string{
				`{"group_name":"g1","node_name":"plc1","tags":[{"tag_name":"fan","value":1},{"tag_name":"mode","value":"a\"b"}]}`,
				`{"group_name":"g1","node_name":"plc1","tags":[{"tag_name":"fan","value":0.5}]}`,
				`{"group_name":"g1","node_name":"plc2","tags":[{"tag_name":"valve","value":true}]}`,
				`{"node_name":"plc4","group_name":"g","tag_name":"t","value":1}`,
			}, sourcetest.Data(c.Await(4)))
		})
	}
}
