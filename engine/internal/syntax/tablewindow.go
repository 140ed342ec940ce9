package syntax

import (
	"strings"
	"time"
)

// TableWindow is one of Flink's table functions, such as TUMBLE. It gives the rows of its source with the bounds of their windows.
type TableWindow struct {
	Source Source
	Window *Window
	// PartitionBy has the keys of a SESSION.
	PartitionBy []Expr
}

// windowLengths names the arguments of each of Flink's windows that follow the time. All but SESSION may also have an offset.
var windowLengths = map[string][]string{
	"TUMBLE": {"SIZE"}, "HOP": {"SLIDE", "SIZE"}, "CUMULATE": {"STEP", "SIZE"}, "SESSION": {"GAP"},
}

func (p *parser) atFlinkWindow() bool {
	return p.token.kind == tokenWord && windowLengths[strings.ToUpper(p.token.text)] != nil && p.peek().is("(")
}

func (p *parser) atTableWindow() bool {
	return p.token.is("TABLE") && p.peek().is("(") || p.atFlinkWindow()
}

// tableWindow reads TABLE(TUMBLE(TABLE s, DESCRIPTOR(ts), size)), in which the outer TABLE is optional.
func (p *parser) tableWindow() *TableWindow {
	isWrapped := p.accept("TABLE")
	if isWrapped {
		p.expect("(")
	}
	if !p.atFlinkWindow() {
		p.unexpected("TUMBLE, HOP, CUMULATE or SESSION")
	}
	name := p.next()
	p.expect("(")
	t := new(TableWindow)
	p.parameter("DATA")
	t.Source = p.windowedSource()
	if name.is("SESSION") && p.accept("PARTITION") {
		t.PartitionBy = p.sessionKeys()
	}
	p.expect(",")
	p.parameter("TIMECOL")
	p.expect("DESCRIPTOR", "(")
	column := p.timeColumn()
	p.expect(")")
	t.Window = p.flinkWindow(name, column)
	if isWrapped {
		p.expect(")")
	}
	return t
}

// parameter passes over the name of an argument, as in SIZE => INTERVAL '1' HOUR.
func (p *parser) parameter(name string) {
	if next := p.peek(); !p.atName() || !next.is("=") || !p.lex(next.End).is(">") {
		return
	}
	if !strings.EqualFold(p.token.text, name) {
		p.unexpectedWithHint(name, "named arguments keep their order")
	}
	p.next()
	p.expect("=", ">")
}

func (p *parser) windowedSource() Source {
	if !p.token.is("(") {
		p.expect("TABLE")
	}
	s := Source{Span: p.token.Span}
	if p.token.is("(") {
		s.Query = p.subquery()
		return s
	}
	s.Name = p.name("a stream's name")
	s.Alias = s.Name
	return s
}

func (p *parser) sessionKeys() []Expr {
	p.expect("BY")
	if p.accept("(") {
		return p.list(")")
	}
	keys := []Expr{p.expr()}
	for p.token.is(",") && !p.peek().is("DESCRIPTOR", "TIMECOL") {
		p.next()
		keys = append(keys, p.expr())
	}
	return keys
}

// timeColumn returns nil for the time of arrival.
func (p *parser) timeColumn() *Path {
	e := p.expr()
	if call, ok := e.(*Call); ok && (call.Name == "proctime" || call.Name == "now") {
		return nil
	}
	path, ok := e.(*Path)
	if !ok || path.Base != nil || len(Keys(path.Steps)) < len(path.Steps) {
		RefuseWithHint(e.Pos(), "compute it in a subquery", "the time of a window must be a column, or proctime()")
	}
	return path
}

// groupWindow reads the older form, as in GROUP BY TUMBLE(ts, size).
func (p *parser) groupWindow() *Window {
	name := p.next()
	p.expect("(")
	return p.flinkWindow(name, p.timeColumn())
}

// flinkWindow reads the arguments after the time, and the closing parenthesis.
func (p *parser) flinkWindow(name token, column *Path) *Window {
	w := &Window{Time: column, Function: strings.ToUpper(name.text)}
	for i, parameter := range windowLengths[w.Function] {
		p.expect(",")
		p.parameter(parameter)
		length, months, _ := p.calendarLength()
		if i == 0 {
			w.Slide, w.Months = length, months
		}
		if months != w.Months || months && name.is("SESSION") {
			Refuse(p.previous.Span, "months differ in length, so only a window whose every length counts them can")
		}
		w.Size = length
	}
	switch w.Function {
	case "SESSION":
		w.Kind, w.Size, w.Slide = Session, w.Size+SessionOverlap, 0
	case "HOP", "CUMULATE":
		w.Kind, w.Cumulates = Sliding, name.is("CUMULATE")
	}
	if w.Kind != Session && p.accept(",") {
		p.parameter("OFFSET")
		w.Offset = p.signedDuration() % w.Period()
	}
	p.expect(")")
	w.Span = p.since(name.Start)
	if w.Cumulates && w.Size%w.Slide != 0 {
		Refuse(w.Span, "the size of CUMULATE must be a multiple of its step")
	}
	w.checkPanes()
	return w
}

// SessionOverlap is added to the gap of Flink's SESSION, in which two rows that are exactly the gap apart share a session.
const SessionOverlap = time.Nanosecond

func (p *parser) signedDuration() time.Duration {
	text, at := p.durationText()
	magnitude, isNegative := strings.CutPrefix(text, "-")
	if isNegative {
		return -ParseDuration(magnitude, at)
	}
	return ParseDuration(magnitude, at)
}
