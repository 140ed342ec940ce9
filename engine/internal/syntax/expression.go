package syntax

// ParseExpression returns the tree of text that is one expression. It stops at the first fault through Refuse.
func ParseExpression(text string) Expr {
	if len(text) > MaxBytes {
		Refuse(Span{}, "the expression is longer than the limit of %d MiB", MaxBytes>>20)
	}
	p := newParser(text)
	e := p.expr()
	if p.token.kind != tokenEnd {
		p.unexpected("the end of the expression")
	}
	return e
}
