package stream

import (
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/secret"
)

// The limits of a tap.
const (
	// Of each kind, it shows up to tapBurst events at once, and tapRefill more in each tapTick.
	tapBurst, tapRefill = 500, 20
	// It holds the latest events, up to both of these.
	mostTapEvents, mostTapBytes = 1500, 1 << 20
	// mostShownBytes is how much of a row, or of an error, an event holds.
	mostShownBytes = 2 << 10
)

// EventKind says what happened to a row.
type EventKind int

// The kinds of event.
const (
	RowIn EventKind = iota
	ResultOut
	RowRejected
	eventKinds
)

// Event is a row that went into a job, came out or was rejected. Its texts have their secrets hidden.
type Event struct {
	Kind EventKind
	Time time.Time
	// Data is the row's text, or with IsCut only its start.
	Data   string
	IsCut  bool
	Stream string
	Reason engine.Reason
	Error  string
	// Opens is set for the first row of a message. TraceParent is then the message's W3C trace context, if it has one.
	Opens       bool
	TraceParent string

	number int64
}

func (e *Event) size() int { return len(e.Data) + len(e.Stream) + len(e.Error) }

// tap holds a job's latest events while someone watches. A job never waits for a watcher: an event
// for which there is no room is only counted. It is safe for concurrent use, as a batch query needs.
type tap struct {
	isOpen atomic.Bool
	// last numbers the events, whether they are kept or dropped.
	last atomic.Int64
	// room is how many more of each kind may be kept for now.
	room [eventKinds]atomic.Int32

	mu     sync.Mutex
	events []Event
	bytes  int
}

// admits reports whether there is room for an event, and otherwise counts it as dropped.
func (t *tap) admits(kind EventKind) bool {
	if t.room[kind].Load() <= 0 {
		t.last.Add(1)
		return false
	}
	t.room[kind].Add(-1)
	return true
}

// showRows takes the message if these are its first rows, and otherwise nil.
func (t *tap) showRows(rows []engine.Row, of *Message) {
	for i := range rows {
		if !t.admits(RowIn) {
			if rest := len(rows) - i - 1; rest > 0 {
				t.last.Add(int64(rest))
			}
			return
		}
		e := Event{Kind: RowIn, Stream: rows[i].Stream}
		if i == 0 && of != nil {
			e.Opens, e.TraceParent = true, traceParentOf(of)
		}
		t.keep(e, rows[i].JSON)
	}
}

// traceParentOf finds a header of HTTP or Kafka, or a user property of MQTT, under whatever prefix its source gives it.
func traceParentOf(m *Message) string {
	const name, length = "traceparent", 55
	for key, value := range m.Metadata {
		if len(value) == length && len(key) >= len(name) && strings.EqualFold(key[len(key)-len(name):], name) {
			return strings.Clone(value)
		}
	}
	return ""
}

func (t *tap) showResult(result []byte) {
	if t.isOpen.Load() && t.admits(ResultOut) {
		t.keep(Event{Kind: ResultOut}, result)
	}
}

func (t *tap) showRejection(why *engine.Rejection, data []byte) {
	if t.isOpen.Load() && t.admits(RowRejected) {
		cause, _ := secret.Start(why.Err.Error(), mostShownBytes)
		t.keep(Event{Kind: RowRejected, Reason: why.Reason, Error: cause}, data)
	}
}

// showRefused is for an input that the query has not seen. It shows the message whole, as one row.
func (t *tap) showRefused(in *Input, why *engine.Rejection) {
	if t.isOpen.Load() {
		t.showRows([]engine.Row{{Stream: in.Stream, JSON: in.Message.Data}}, in.Message)
		t.showRejection(why, in.Message.Data)
	}
}

func (t *tap) keep(e Event, data []byte) {
	e.Time = time.Now()
	e.Data, e.IsCut = secret.Start(data, mostShownBytes)
	e.Stream, _ = secret.Start(e.Stream, mostShownBytes)
	t.mu.Lock()
	defer t.mu.Unlock()
	e.number = t.last.Add(1)
	t.events = append(t.events, e)
	t.bytes += e.size()
	for len(t.events) > mostTapEvents || t.bytes > mostTapBytes {
		t.bytes -= t.events[0].size()
		t.events[0] = Event{}
		t.events = t.events[1:]
	}
}

// since returns the events that came after the one with a number.
func (t *tap) since(after int64) Tapped {
	t.mu.Lock()
	defer t.mu.Unlock()
	first := len(t.events)
	for first > 0 && t.events[first-1].number > after {
		first--
	}
	tapped := Tapped{Events: slices.Clone(t.events[first:]), Next: t.last.Load()}
	tapped.Dropped = tapped.Next - after - int64(len(tapped.Events))
	return tapped
}

// open counts the events that it has missed while it was closed as dropped.
func (t *tap) open(missed int64) {
	t.last.Add(missed)
	t.refill(tapBurst)
	t.isOpen.Store(true)
}

func (t *tap) refill(events int32) {
	for kind := range t.room {
		t.room[kind].Store(min(t.room[kind].Load()+events, tapBurst))
	}
}

func (t *tap) close() {
	t.isOpen.Store(false)
	t.mu.Lock()
	defer t.mu.Unlock()
	t.events = nil
	t.bytes = 0
}
