package engine_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/engine"
)

// lag and latest keep small values in registers, unless another kind of call is beside them. row_number is such a
// call, and its memory is two bytes for the first 63 rows of a partition.
func TestLagInRegistersAgreesWithItsRule(t *testing.T) {
	calls := []string{"lag(v)", "lag(v, 2)", "lag(v, 1, 'none', false)", "lag(v, 3, w, false)", "latest(v)", "latest(w, v)", "lag(1 / w)", "lag(cast(w AS int))"}
	values := []string{
		"null", "true", "false", "0", "-64", "64", "9007199254740993", "21.5", "21.50", "1013.25", "1013.255", "1E03", `""`,
		`"fifteen letters"`, `"sixteen letters."`, `"a\"b"`, "[1]", "2.25", "3.75", "7",
	}
	for seed := range seedsOr(t, 60) {
		random := rand.New(rand.NewPCG(seed, 1))
		var items, rows []string
		for i := range 1 + random.IntN(3) {
			items = append(items, fmt.Sprintf("%s OVER (PARTITION BY k) AS c%d", pick(random, calls...), i))
		}
		for range 60 {
			rows = append(rows, fmt.Sprintf(`{"k":%s,%s:%s,"w":%s}`, pick(random, `"a"`, `"b"`, "1"), pick(random, `"v"`, `"v"`, `"v"`, `"u"`), pick(random, values...), pick(random, values...)))
		}
		options := pick(random, "", " WITH (STATETTL='5s')")
		play := func(where string, mode mode) (d *driver, charges []int64) {
			d = newDriver(t, "SELECT "+strings.Join(items, ", ")+" FROM s"+where+options, engine.Limits{}, mode)
			for _, row := range rows {
				d.push(row)
				d.advance(time.Second)
				charges = append(charges, d.pipeline.StateBytes())
				if where != "" {
					charges[len(charges)-1] -= 2 * int64(d.pipeline.Stats().Keys)
				}
			}
			return d, charges
		}
		want, wantCharges := play(" WHERE row_number() OVER (PARTITION BY k) > 0", straight)
		for _, mode := range []mode{straight, []mode{restoring, editing}[seed%2]} {
			got, charges := play("", mode)
			require.Equal(t, want.events, got.events, items)
			require.Equal(t, wantCharges, charges, items)
		}
	}
}
