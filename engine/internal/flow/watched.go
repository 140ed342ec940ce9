package flow

import "github.com/weirsql/weir/engine/internal/eval"

// Watched shows a watchdog each row on its way to an operator.
type Watched struct {
	Operator
	Watchdog eval.Watchdog
}

// Row implements Operator.
func (w Watched) Row(row *Row) Outcome {
	w.Watchdog(eval.SizeOf(row.Values))
	return w.Operator.Row(row)
}
