package analytic

import (
	"slices"
	"strings"

	"github.com/weirsql/weir/engine/internal/scalar"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/value"
)

// WithoutThresholds returns a copy of a call without the arguments that do not
// change what its state means, so that an edit of those keeps an alarm that is on.
func WithoutThresholds(call *syntax.Call) *syntax.Call {
	kept := *call
	if scalar.IsUsers(call.Name) || len(call.Args) == 0 {
		return &kept
	}
	switch call.Name {
	case "hysteresis", "deadband":
		kept.Args = call.Args[:1]
	case "sustained":
		kept.Args = []syntax.Expr{withoutBounds(call.Args[0])}
	case ChangedColumns: // whose first argument is the prefix of its columns
		kept.Args = call.Args[1:]
	}
	return &kept
}

// withoutBounds returns a condition in which every number that something must be above or below is the same.
func withoutBounds(condition syntax.Expr) syntax.Expr {
	switch e := condition.(type) {
	case *syntax.Comparison:
		if strings.ContainsAny(e.Op, "<>") {
			return &syntax.Comparison{Op: e.Op[:1], X: withoutNumber(e.X), Y: withoutNumber(e.Y)}
		}
	case *syntax.Between:
		return &syntax.Between{X: e.X, Low: withoutNumber(e.Low), High: withoutNumber(e.High)}
	case *syntax.Unary:
		return &syntax.Unary{Op: e.Op, X: withoutBounds(e.X)}
	case *syntax.Chain:
		terms := slices.Clone(e.Terms)
		for i, term := range terms {
			terms[i] = withoutBounds(term)
		}
		return &syntax.Chain{Terms: terms, Ops: e.Ops}
	}
	return condition
}

func withoutNumber(e syntax.Expr) syntax.Expr {
	unsigned := e
	if signed, ok := e.(*syntax.Unary); ok {
		unsigned = signed.X
	}
	if v, _ := syntax.Constant(unsigned); v.IsNumber() {
		return &syntax.Literal{Value: value.Int(0)}
	}
	return e
}

// Falls reports whether a call is an alarm on a lower limit, as far as its constants tell. One on an upper limit has no use for its state.
func Falls(call *syntax.Call) bool {
	if call.Name != "hysteresis" || scalar.IsUsers(call.Name) || len(call.Args) < 3 {
		return false
	}
	enter, _ := syntax.Constant(call.Args[1])
	exit, _ := syntax.Constant(call.Args[2])
	return enter.IsNumber() && exit.IsNumber() && value.CompareNumbers(enter, exit) < 0
}
