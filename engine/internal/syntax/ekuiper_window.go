package syntax

import (
	"strings"
	"time"
)

// largerUnits has, for each of eKuiper's units, the one within which its windows are aligned.
var largerUnits = map[time.Duration]time.Duration{time.Millisecond: time.Second, time.Second: time.Minute, time.Minute: time.Hour, time.Hour: day, day: day}

// windowOfEKuiper reads a window's arguments in eKuiper's dialect.
func (p *parser) windowOfEKuiper(w *Window, name token) {
	switch {
	case name.is("StateWindow"):
		p.stateWindow(w)
	case name.is("CountWindow"):
		w.Kind, w.Count = Stepped, p.count(1)
		w.Step = w.Count
		if p.accept(",") {
			p.stepOfEKuiper(w)
		}
	case name.is("TumblingWindow", "HoppingWindow", "SlidingWindow", "SessionWindow"):
		p.timeWindowOfEKuiper(w, name)
	default:
		RefuseWithHint(name.Span, "write TUMBLINGWINDOW, HOPPINGWINDOW, SLIDINGWINDOW, SESSIONWINDOW, COUNTWINDOW or STATEWINDOW", "eKuiper has no %s", name.text)
	}
}

func (p *parser) stepOfEKuiper(w *Window) {
	step := p.count(0)
	if step > w.Count {
		Refuse(p.previous.Span, "the step must be no more than the window's %d rows", w.Count)
	}
	if step > 0 {
		w.Step = step
	}
}

func (p *parser) timeWindowOfEKuiper(w *Window, name token) {
	unit := ekuiperUnits[strings.ToLower(p.token.text)]
	if unit == 0 || p.token.kind != tokenWord {
		p.unexpectedWithHint("a unit of time", "write dd, hh, mi, ss or ms, as in TUMBLINGWINDOW(ss, 10)")
	}
	p.next()
	switch {
	case name.is("SlidingWindow"):
		w.Kind, w.Size = Trailing, p.lengthIn(unit, 0)
		if p.token.is(",") {
			w.Delay = p.lengthIn(unit, 0)
		}
	case name.is("SessionWindow"):
		w.Kind, w.Anchor = Capped, largerUnits[unit]
		w.Longest = p.lengthIn(unit, 1)
		w.Size = p.lengthIn(unit, 1)
	default:
		w.Kind, w.Size = Tumbling, p.lengthIn(unit, 1)
		w.Slide = w.Size
		if name.is("HoppingWindow") {
			w.Kind, w.Slide = Sliding, p.lengthIn(unit, 1)
		}
		w.Offset = (w.Slide - w.Size%w.Slide) % w.Slide // it is the ends that fall on multiples
		if largerUnits[unit]%w.Slide != 0 {
			w.Anchor = largerUnits[unit]
		}
	}
}
