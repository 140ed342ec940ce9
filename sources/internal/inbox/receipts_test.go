package inbox

import (
	"encoding/binary"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/components/metrics"
	"github.com/weirsql/weir/internal/hub"
	"github.com/weirsql/weir/internal/rulehost"
	"github.com/weirsql/weir/sources/internal/source"
	"github.com/weirsql/weir/sources/internal/sourcetest"
)

type idlePeer struct{}

func (idlePeer) Close() {}

var testHub = hub.Spec{Key: hub.KeyOf("test"), Open: func(*hub.Hub) (hub.Peer, error) { return idlePeer{}, nil }}

func init() {
	pageIDs = 100
	source.Register(source.Kind[struct{}]{
		Type: "test/inbox", Drains: true, Defaults: func() struct{} { return struct{}{} },
		Prepare: func(_ struct{}, host *source.Host) (source.Source, error) { return Of(host, testHub), nil },
	})
}

func TestTheLatestIDsOutlastARestartAndTheOldestAreForgotten(t *testing.T) {
	h, err := hub.Acquire(testHub)
	require.NoError(t, err)
	defer h.Release()
	setup := sourcetest.Setup{Type: "test/inbox", Properties: map[string]string{rulehost.DataDirProperty: t.TempDir()}}
	// repeatsAmong starts the chain, sends it the IDs from one up to another, and stops it.
	repeatsAmong := func(from, to int) int64 {
		c := sourcetest.Start(t, setup)
		defer c.Close()
		c.AwaitSource(sourcetest.Connected)
		for n := from; n < to; n++ {
			m := hub.Message{Data: []byte("{}")}
			binary.BigEndian.PutUint64(m.ID[:], uint64(n+1))
			require.NoError(t, h.Publish(t.Context(), m))
		}
		return c.AwaitSource(func(s metrics.Source) bool { return s.Taken == int64(to-from) }).Repeats
	}
	sent := 2*pageIDs + 5
	assert.Zero(t, repeatsAmong(0, sent))
	assert.Equal(t, int64(sent-pageIDs), repeatsAmong(pageIDs, sent))
	assert.Zero(t, repeatsAmong(pageIDs-5, pageIDs))
}
