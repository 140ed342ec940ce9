package dialect

import "github.com/weirsql/weir/engine/internal/syntax"

func (r *rule) call(call *syntax.Call) syntax.Expr { return translateCall(call) }
