package dialect

import "github.com/weirsql/weir/engine/internal/syntax"

// translateCall returns the expression that means what the call means in eKuiper. Its arguments have been translated.
func translateCall(call *syntax.Call) syntax.Expr { return call }
