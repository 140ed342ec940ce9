package syntax

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// WindowKind tells the windows apart.
type WindowKind uint8

// The windows. The first three can take rows in any order of time.
const (
	Tumbling WindowKind = iota
	Sliding
	Session
	Counting
	Global
	// Stepped is a counting window with a step, or one whose rows several groups share.
	Stepped
	// State is opened and closed by conditions on its rows.
	State
	// Trailing is a window for each row, which looks back from it.
	Trailing
	// Capped is a session with a longest duration.
	Capped
	// Given is no window of its own: it groups the rows of each window, or each message, that an earlier operator gives.
	Given
)

// Window is the window of a GROUP BY.
type Window struct {
	Span
	Kind   WindowKind
	Size   time.Duration // a session's gap, and how far a trailing window looks back
	Slide  time.Duration // the size, for a tumbling window
	Offset time.Duration
	// Months makes Size and Slide count calendar months, each as one Month. Weeks makes windows start on Mondays.
	Months, Weeks bool
	Count         int64
	Trigger       Expr
	// Cumulates makes a sliding window start at the multiple of its size before its end.
	Cumulates bool
	// Function is TUMBLE, HOP, CUMULATE or SESSION where it was written as in Flink. Time is then its column, or nil on arrival time.
	Function string
	Time     *Path

	// Step is the number of rows from one Stepped window to the next.
	Step int64
	// Opens and Closes are the conditions of a state window. Without Closes, each row that opens one closes the one before.
	Opens, Closes Expr
	// Delay is how far a trailing window reaches past its row. Twice makes two windows of it: one up to the row, and one after it.
	Delay time.Duration
	Twice bool
	// Longest is that of a Capped session.
	Longest time.Duration
	// Anchor, unless it is 0, is a unit of time. Tumbling and sliding windows then end at multiples of Slide from the start of the unit
	// in which the query begins. A session is cut only at multiples of Longest from the start of the unit in which it begins.
	Anchor time.Duration
	// IsShared makes all groups share their windows, or those of one PARTITION BY. Otherwise each has its own.
	IsShared bool
	// Filter and Over may be nil.
	Filter Expr
	Over   *Over
}

// IsInOrder reports whether the window needs its rows one after another, and cuts that sequence.
func (w *Window) IsInOrder() bool { return w.Kind > Global && w.Kind != Given }

// EndsByTime reports whether it is the watermark that closes the window.
func (w *Window) EndsByTime() bool {
	return w.Kind <= Session || w.Kind == Trailing || w.Kind == Capped
}

// These name calls that only a translation can write: a window's bounds and a row's time in milliseconds, and a row's place among those of its window or message.
const (
	StartMillis = "window_start in ms"
	EndMillis   = "window_end in ms"
	RowMillis   = "event_time in ms"
	RowNumber   = "row_number in window"
	// ByFirstRow takes a condition, and gives all those rows what it gave the first.
	ByFirstRow = "by the first row"
)

// Period returns the time after which the starts of tumbling or sliding windows repeat.
func (w *Window) Period() time.Duration {
	if w.Cumulates {
		return w.Size
	}
	return w.Slide
}

// Month is the length of the longest.
const Month = 31 * day

// Start returns how far after the epoch's midnight a window starts.
func (w *Window) Start() time.Duration {
	if w.Weeks {
		return w.Offset + 4*day // 1970 began on a Thursday
	}
	return w.Offset
}

const maxPanes = 100_000

// Panes returns how many panes make up a tumbling or sliding window. No window's edge cuts a pane.
func (w *Window) Panes() int64 { return int64(w.Size / greatestCommonDivisor(w.Size, w.Slide)) }

// PaneRows returns how many rows a pane of a Stepped window has.
func (w *Window) PaneRows() int64 { return greatestCommonDivisor(w.Count, w.Step) }

func greatestCommonDivisor[T ~int64](a, b T) T {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}

// WindowNames are the windows that are written as calls. The first four are in the order of their WindowKind.
var WindowNames = []string{"TumblingWindow", "SlidingWindow", "SessionWindow", "CountingWindow", "StateWindow", "TrailingWindow"}

func (p *parser) atWindow() bool {
	if p.token.is("GLOBAL") {
		return p.dialect == Weir && p.peek().is("WINDOW")
	}
	return (p.token.is(WindowNames...) || p.token.is("HoppingWindow", "CountWindow")) && p.peek().is("(")
}

func (p *parser) window() *Window {
	name := p.next()
	w := &Window{Kind: Global}
	if name.is("GLOBAL") {
		p.expect("WINDOW", "TRIGGER", "WHEN")
		w.Trigger = p.expr()
		w.Span = p.since(name.Start)
		return w
	}
	p.expect("(")
	switch {
	case p.dialect == EKuiper:
		p.windowOfEKuiper(w, name)
	case name.is("StateWindow"):
		p.stateWindow(w)
	case name.is("TrailingWindow"):
		w.Kind, w.Size = Trailing, ParseDuration(p.durationText())
		if p.accept(",") {
			w.Delay = ParseDuration(p.durationText())
		}
	case name.is("CountingWindow", "CountWindow"):
		p.countingWindow(w)
	case p.token.kind != tokenNumber && ekuiperUnits[strings.ToLower(p.token.text)] != 0:
		p.ekuiperWindow(w, name)
	case name.is("SessionWindow"):
		w.Kind, w.Size = Session, positive(p.durationText())
		if p.accept(",") {
			w.Kind, w.Longest = Capped, positive(p.durationText())
		}
	default:
		p.gridWindow(w, name)
	}
	p.expect(")")
	w.Span = p.since(name.Start)
	p.windowClauses(w)
	w.checkPanes()
	return w
}

func (w *Window) checkPanes() {
	if w.Kind == Sliding && w.Panes() > maxPanes {
		RefuseWithHint(w.Span, "use a longer slide, and one that divides the size", "this window has %d panes, more than the limit of %d", w.Panes(), maxPanes)
	}
}

func (p *parser) countingWindow(w *Window) {
	w.Kind, w.Count = Counting, p.count(1)
	if !p.accept(",") {
		return
	}
	if step := p.count(1); step != w.Count {
		w.Kind, w.Step = Stepped, step
	}
}

var ekuiperUnits = map[string]time.Duration{"dd": day, "hh": time.Hour, "mi": time.Minute, "ss": time.Second, "ms": time.Millisecond}

// ekuiperWindow reads the arguments of a window that begin with a unit.
func (p *parser) ekuiperWindow(w *Window, name token) {
	unit := ekuiperUnits[strings.ToLower(p.next().text)]
	w.Size = p.lengthIn(unit, 1)
	switch {
	case name.is("TumblingWindow"):
		w.Kind, w.Slide = Tumbling, w.Size
	case name.is("HoppingWindow"):
		w.Kind, w.Slide = Sliding, p.lengthIn(unit, 1)
	case name.is("SlidingWindow"):
		RefuseWithHint(name.Span, fmt.Sprintf("write TrailingWindow('%[1]s') or, for a result at every slide, SlidingWindow('%[1]s', slide)", FormatDuration(w.Size)),
			"eKuiper's sliding window gives a result for each row, and Weir's does not")
	default:
		longest := w.Size
		if p.token.is(",") {
			w.Size = p.lengthIn(unit, 1)
		}
		RefuseWithHint(name.Span, fmt.Sprintf("write SessionWindow('%s', '%s'), with OVER () for one session of all keys", FormatDuration(w.Size), FormatDuration(longest)),
			"eKuiper's session is one for the whole stream, and Weir's is one for each key")
	}
}

// lengthIn reads a comma, and a number of units.
func (p *parser) lengthIn(unit time.Duration, least int64) time.Duration {
	p.expect(",")
	n := p.count(least)
	if n > int64(maxDuration/unit) {
		refuseLongDuration(p.previous.Span)
	}
	return time.Duration(n) * unit
}

// gridWindow reads the arguments of a tumbling or sliding window.
func (p *parser) gridWindow(w *Window, name token) {
	w.Kind = Tumbling
	w.Size, w.Months, w.Weeks = p.calendarLength()
	w.Slide = w.Size
	if !name.is("TumblingWindow") {
		w.Kind = Sliding
		if !p.accept(",") {
			p.unexpectedWithHint("a comma and the slide", "write SlidingWindow('1m', '10s')")
		}
		var months bool
		w.Slide, months, w.Weeks = p.calendarLength()
		if months != w.Months {
			Refuse(p.previous.Span, "months differ in length, so the size and the slide must both count them, or neither")
		}
	}
	if !p.accept(",") {
		return
	}
	start := p.token.Start
	w.Offset = p.signedDuration()
	if w.Offset.Abs() >= w.Slide || w.Months && w.Offset.Abs() >= 28*day {
		RefuseWithHint(p.since(start), "for windows that overlap, write SlidingWindow(size, slide)", "the offset must be shorter than the time from one window to the next")
	}
}

var calendarCount = regexp.MustCompile(`(?i)^\s*(\d{1,4})\s*(?:(w|weeks?)|(mo|months?)|(y|years?))\s*$`)

func (p *parser) calendarLength() (length time.Duration, months, weeks bool) {
	text, at := p.durationText()
	parts := calendarCount.FindStringSubmatch(text)
	if parts == nil || parts[2] != "" {
		return positive(text, at), false, parts != nil
	}
	count, _ := strconv.Atoi(parts[1]) // digits only, so it parses
	if parts[4] != "" {
		count *= 12
	}
	if count > int(maxDuration/Month) {
		refuseLongDuration(at)
	}
	return positive(fmt.Sprint(count*int(Month/day), "d"), at), true, false
}

func positive(text string, at Span) time.Duration {
	length := ParseDuration(text, at)
	if length == 0 {
		Refuse(at, "a window's duration must be more than zero")
	}
	return length
}

// FormatWindow returns the window as it would be written in GROUP BY.
func FormatWindow(w *Window) string {
	text := w.formatCall() + w.formatOver()
	if w.Anchor != 0 {
		text += " aligned within " + FormatDuration(w.Anchor)
	}
	if w.Twice {
		text += " in two parts"
	}
	return text
}

func (w *Window) formatCall() string {
	var lengths []string
	switch w.Kind {
	case Stepped:
		return fmt.Sprintf("CountingWindow(%d, %d)", w.Count, w.Step)
	case State:
		return "StateWindow(" + FormatList(w.Conditions()) + ")"
	case Trailing:
		if w.Delay == 0 {
			return fmt.Sprintf("TrailingWindow('%s')", FormatDuration(w.Size))
		}
		return fmt.Sprintf("TrailingWindow('%s', '%s')", FormatDuration(w.Size), FormatDuration(w.Delay))
	case Capped:
		return fmt.Sprintf("SessionWindow('%s', '%s')", FormatDuration(w.Size), FormatDuration(w.Longest))
	case Given:
		return "the rows that come together"
	case Counting:
		return fmt.Sprintf("CountingWindow(%d)", w.Count)
	case Global:
		return "GLOBAL WINDOW TRIGGER WHEN " + Format(w.Trigger)
	case Sliding:
		lengths = []string{w.format(w.Size), w.format(w.Slide)}
	default:
		lengths = []string{w.format(w.Size)}
	}
	if w.Offset != 0 {
		lengths = append(lengths, FormatDuration(w.Offset))
	}
	name := WindowNames[w.Kind]
	if w.Cumulates {
		name, lengths[0], lengths[1] = "CUMULATE", lengths[1], lengths[0]
	}
	return name + "('" + strings.Join(lengths, "', '") + "')"
}

func (w *Window) format(length time.Duration) string {
	switch {
	case w.Months:
		return fmt.Sprintf("%dmo", length/Month)
	case w.Weeks && length%week == 0:
		return fmt.Sprintf("%dw", length/week)
	default:
		return FormatDuration(length)
	}
}
