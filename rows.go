package weir

import (
	"fmt"

	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir/engine"
)

// Rows returns a page of the current rows of a chain's SQL node: its live table, or the results that its open
// windows would give if they ended now. It changes nothing, and input goes on between parts of a few thousand rows.
// It fails with [engine.ErrNoRows] if the node's query holds neither.
func Rows(ruleEngine types.RuleEngine, nodeID string, request engine.RowsRequest) (engine.Page, error) {
	bindings := bindingsOf(ruleEngine, []string{nodeID})
	if len(bindings) == 0 {
		return engine.Page{}, fmt.Errorf("the chain has no SQL node %q", nodeID)
	}
	return request.Fill(bindings[0].Job.Rows)
}
