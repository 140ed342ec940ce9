package syntax

import (
	"fmt"
	"strings"
	"time"
)

// Over is the OVER of an analytic call.
type Over struct {
	Span
	// Base names the window that it builds on, until the parser has added that one's parts.
	Base        Name
	PartitionBy []Expr
	OrderBy     []SortKey
	When        Expr
	Frame       *Frame
}

// Frame is the rows that an aggregate with OVER reads.
type Frame struct {
	Span
	// Preceding counts rows or, with Range, nanoseconds. It may be Unbounded.
	Preceding int64
	Range     bool
	// ToEnd is UNBOUNDED FOLLOWING in place of CURRENT ROW.
	ToEnd bool
}

// Unbounded is a frame's Preceding, or a quantifier's Most, that has no limit.
const Unbounded = -1

func (p *parser) over() *Over {
	start := p.token.Start
	p.expect("OVER")
	var o *Over
	if p.token.is("(") {
		o = p.overParts()
	} else {
		o = &Over{Base: p.windowName()}
	}
	o.Span = p.since(start)
	return o
}

func (p *parser) windowName() Name {
	p.namesWindows = true
	text := p.name("a window's name")
	return Name{p.previous.Span, text}
}

var overWords = strings.Fields("PARTITION ORDER WHEN ROWS RANGE")

func (p *parser) overParts() *Over {
	start := p.token.Start
	p.expect("(")
	o := new(Over)
	if p.atName() && !p.token.is(overWords...) && (p.peek().is(")") || p.peek().is(overWords...)) {
		o.Base = p.windowName()
	}
	for !p.accept(")") {
		switch {
		case o.PartitionBy == nil && p.accept("PARTITION"):
			o.PartitionBy = p.partitionBy()
		case o.OrderBy == nil && p.accept("ORDER"):
			o.OrderBy = p.orderBy()
		case o.When == nil && p.accept("WHEN"):
			o.When = p.expr()
		case o.Frame == nil && p.token.is("ROWS", "RANGE"):
			o.Frame = p.frame()
		default:
			p.unexpectedWithHint("PARTITION BY, ORDER BY, WHEN, ROWS, RANGE or )", p.nearest(overWords...))
		}
	}
	o.Span = p.since(start)
	return o
}

// nearest suggests the word that the current one may be a slip for.
func (p *parser) nearest(words ...string) string {
	if p.token.kind != tokenWord || p.token.is(words...) {
		return ""
	}
	return DidYouMean(p.token.text, words)
}

func (p *parser) partitionBy() (keys []Expr) {
	p.expect("BY")
	for more := true; more; more = p.accept(",") {
		keys = append(keys, p.expr())
	}
	return keys
}

func (p *parser) frame() *Frame {
	start := p.token.Start
	f := &Frame{Range: p.next().is("RANGE")}
	between := p.accept("BETWEEN")
	if p.accept("CURRENT") {
		p.expect("ROW")
	} else {
		f.Preceding = p.frameLength(f.Range)
		p.expect("PRECEDING")
	}
	if between {
		p.expect("AND")
		switch {
		case p.accept("CURRENT"):
			p.expect("ROW")
		case f.Preceding == Unbounded && p.accept("UNBOUNDED"):
			p.expect("FOLLOWING")
			f.ToEnd = true
		default:
			RefuseWithHint(p.token.Span, "to leave the current row out, take lag of the aggregate", "a frame must end at CURRENT ROW")
		}
	}
	f.Span = p.since(start)
	return f
}

func (p *parser) frameLength(isRange bool) int64 {
	switch {
	case p.accept("UNBOUNDED"):
		return Unbounded
	case isRange:
		return int64(ParseDuration(p.durationText()))
	default:
		return p.count(0)
	}
}

func (p *printer) over(o *Over) {
	var parts []string
	if o.PartitionBy != nil {
		keys := printer{only: p.only}
		keys.list(o.PartitionBy)
		parts = append(parts, "PARTITION BY "+keys.String())
	}
	if o.OrderBy != nil {
		parts = append(parts, "ORDER BY "+formatOrder(o.OrderBy, p.format))
	}
	if o.When != nil {
		parts = append(parts, "WHEN "+p.format(o.When))
	}
	if o.Frame != nil {
		parts = append(parts, o.Frame.format())
	}
	p.text(" OVER (", strings.Join(parts, " "), ")")
}

func (f *Frame) format() string {
	unit, length := "ROWS", fmt.Sprint(f.Preceding)
	if f.Range {
		unit, length = "RANGE", "'"+FormatDuration(time.Duration(f.Preceding))+"'"
	}
	switch {
	case f.ToEnd:
		return "ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING"
	case f.Preceding == Unbounded:
		length = "UNBOUNDED"
	}
	return unit + " " + length + " PRECEDING"
}
