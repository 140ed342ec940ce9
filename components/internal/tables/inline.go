package tables

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"

	"github.com/weirsql/weir/engine"
)

func (s *Set) declareInline(c *config) error {
	rows := make([]engine.Row, len(c.Rows))
	for i, row := range c.Rows {
		// RuleGo's parser makes every number a float64. Written as JSON, a whole one is an integer again.
		text, err := json.Marshal(row)
		if err != nil {
			return fmt.Errorf("row %d: %w", i+1, err)
		}
		rows[i].JSON = text
	}
	if at := slices.IndexFunc(c.Rows, mayBeRounded); at >= 0 {
		s.warnOf(c.Name, fmt.Sprintf("row %d has an integer too large for RuleGo to read exactly; write it as text, or use a file", at+1))
	}
	return s.newTable(c.Name).update(slices.Values(rows), Unguarded)
}

func mayBeRounded(row map[string]any) bool {
	for _, field := range row {
		if number, ok := field.(float64); ok && math.Abs(number) >= 1<<53 && math.Abs(number) <= 1<<63 {
			return true
		}
	}
	return false
}
