package syntax

// ParseExpression returns the tree of the one expression that text holds from start on. It stops at the first fault through Refuse.
func ParseExpression(text string, start int) Expr {
	if len(text)-start > MaxBytes {
		Refuse(Span{}, "the expression is longer than the limit of %d MiB", MaxBytes>>20)
	}
	p := newParser(text, start, Weir)
	e := p.expr()
	if p.token.kind != tokenEnd {
		p.unexpected("the end of the expression")
	}
	return e
}
