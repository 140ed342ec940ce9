package sink

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir"
	"github.com/weirsql/weir/components/metrics"
	"github.com/weirsql/weir/internal/secret"
	"github.com/weirsql/weir/internal/testchain"
)

func TestMetricsFollowAnOutageAndOutlastAReload(t *testing.T) {
	secret.Add("open-sesame", "${global.WORD}")
	simulate(t, func(t *testing.T, r *recorder) {
		t.Helper()
		r.setJudge(func(*Batch) error { return errors.New("open-sesame is wrong") })
		nodes := []testchain.Node{passing, r.node(false, nil)}
		c := testchain.Start(t, nodes...)
		send(c, 1, 3)
		c.Send(`[{"id":4},{"id":5}]`)
		pass(time.Minute)
		require.EqualError(t, weir.Sinks(c)[0].Fault, "${global.WORD} is wrong")

		failed := int64(len(r.tried))
		r.setJudge(func(batch *Batch) error {
			if last := &batch.Rows[len(batch.Rows)-1]; idOf(last) == 5 {
				last.Refusal = errors.New("refused")
			}
			return nil
		})
		pass(time.Minute)
		require.NoError(t, c.ReloadSelf(testchain.DSL(t, nodes...)))
		send(c, 6, 6)
		assert.Equal(t, []metrics.Sink{{
			ID: "1", Type: "test/recorder", Written: 5, Refused: 1, Writes: 3, FailedWrites: failed, LastError: "${global.WORD} is wrong",
		}}, weir.Sinks(c))
	})
}
