package server_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
)

// Each answer here is also held against the OpenAPI document.
func TestANodesRecentRowsAreTriedWithItsNextQuery(t *testing.T) {
	t.Parallel()
	const node, former = "GET /api/v1/weir/chains/plant/nodes/q/", "SELECT k, sum(missing) AS n FROM stream GROUP BY k, SessionWindow('1h')"
	const next = "SELECT k, sum(v) AS n FROM stream GROUP BY k, SessionWindow('1h')"
	s := serve(t, t.TempDir())
	s.save("plant", chain("plant", aggregator(former)))
	opened := decode[struct{ Next int }](t, s.must(node+"tap", ""))
	s.send("plant", `[{"k":"a","v":1},{"k":"a","v":2},3]`)
	assert.Contains(t, s.must(fmt.Sprint(node, "tap?after=", opened.Next), ""), `"reason":"malformed"`)
	assert.Contains(t, s.must(node+"fields", ""), `"missing":[{"name":"missing"`)

	steps := decode[struct{ Steps json.RawMessage }](t, s.must(node+"recent", "")).Steps
	outcome := s.must("POST /api/v1/weir/query", fmt.Sprintf(`{"sql":%q,"steps":%s,"timeline":true}`, next, steps))
	assert.Contains(t, outcome, `"results":[{"k":"a","n":3}]`)
	assert.Contains(t, s.must("POST /api/v1/weir/explain", fmt.Sprintf(`{"sql":%q,"from":%q}`, next, former)), `"fate":"fresh"`)
	assert.Contains(t, s.must("GET /api/v1/weir/functions", ""), `"name":"sum"`)
	assert.Contains(t, s.must("GET /api/v1/weir/recipes", ""), `"title":"How do I drop duplicates?"`)
}
