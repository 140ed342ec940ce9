package dialect

import "github.com/weirsql/weir/engine/internal/syntax"

// translateWindow gives a SELECT the window, the groups and the joins of streams that it has in eKuiper. Its expressions have been translated.
func translateWindow(*syntax.Select) {}
