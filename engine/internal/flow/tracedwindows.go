package flow

import "slices"

// The limits on a trace. One row can be in 100,000 sliding windows.
const (
	MostTracedWindows = 5_000
	MostTracedMembers = 200_000
)

// TracedWindow is one window of a trace.
type TracedWindow struct {
	Start, End int64
	// Key is set, with HasKey, where each key has windows of its own.
	Key    string
	HasKey bool
	// FiredAfter is the last input row that had arrived when it first fired.
	FiredAfter          int
	HasFired, IsFlushed bool

	mergedInto *TracedWindow
}

// Current returns the window itself, or the session that it has become a part of.
func (w *TracedWindow) Current() *TracedWindow {
	for w.mergedInto != nil {
		w = w.mergedInto
	}
	return w
}

// WindowName tells a window from the others of a query.
type WindowName struct {
	// Operator is the ID of its GROUP BY.
	Operator int
	// Key is the encoded key, or empty where all keys share the window.
	Key string
	// Number is the end of a tumbling or sliding window, and the first row of a counting or global one. Sessions have none.
	Number int64
}

// TracedWindows is the part of a Trace that follows windows.
type TracedWindows struct {
	Windows []*TracedWindow
	// IsFull is set once a limit has been passed. The trace is then incomplete.
	IsFull bool
	// IsFlushing is set from the start of a flush until the next input row.
	IsFlushing bool

	named    map[WindowName]*TracedWindow
	sessions map[WindowName][]*TracedWindow
	members  int
}

func newTracedWindows() TracedWindows {
	return TracedWindows{named: map[WindowName]*TracedWindow{}, sessions: map[WindowName][]*TracedWindow{}}
}

// Arrive begins an input row. After a flush, its windows are new ones, though their times may be the same.
func (t *Trace) Arrive() {
	t.Rows = append(t.Rows, TracedRow{Time: Undated})
	if t.IsFlushing {
		t.IsFlushing = false
		clear(t.named)
		clear(t.sessions)
	}
}

// Window returns the window of a name, with these bounds from now on. Its key has so many parts.
func (t *Trace) Window(name WindowName, parts int, start, end int64) *TracedWindow {
	w := t.named[name]
	if w == nil {
		w = t.newWindow(name, parts)
		if !t.IsFull {
			t.named[name] = w
		}
	}
	w.Start, w.End = start, end
	return w
}

// Session is Window for a session, which takes in those of its key that it has grown over.
// One that has fired is among them only if late rows can reopen it.
func (t *Trace) Session(name WindowName, parts int, start, end int64, reopens bool) *TracedWindow {
	var session *TracedWindow
	others := slices.DeleteFunc(t.sessions[name], func(w *TracedWindow) bool {
		if w.Start < start || w.End > end || w.HasFired && !reopens {
			return w.HasFired && !reopens
		}
		if session == nil {
			session = w
		} else {
			w.mergedInto = session
		}
		return true
	})
	if session == nil {
		session = t.newWindow(name, parts)
	}
	session.HasFired = session.HasFired && session.End == end
	session.Start, session.End = start, end
	if !t.IsFull {
		t.sessions[name] = append(others, session)
	}
	return session
}

func (t *Trace) newWindow(name WindowName, parts int) *TracedWindow {
	w := &TracedWindow{HasKey: name.Key != ""}
	if w.HasKey {
		w.Key = t.spell([]byte(name.Key), parts)
	}
	t.IsFull = t.IsFull || len(t.Windows) == MostTracedWindows
	if !t.IsFull {
		t.Windows = append(t.Windows, w)
	}
	return w
}

// Enter notes that the row under way has gone into a window.
func (t *Trace) Enter(w *TracedWindow) {
	t.members += len(t.Origins)
	t.IsFull = t.IsFull || t.members > MostTracedMembers
	if t.IsFull {
		return
	}
	for _, origin := range t.Origins {
		t.Rows[origin].Windows = append(t.Rows[origin].Windows, w)
	}
}

// Give makes the row under way a result of a window, which may be nil. An early one does not fire it. Call restore once it has gone on.
func (t *Trace) Give(w *TracedWindow, isEarly bool) (restore func()) {
	if w != nil && !isEarly && !w.HasFired {
		w.HasFired = true
		w.FiredAfter = len(t.Rows) - 1
		w.IsFlushed = t.IsFlushing
	}
	return t.follow(Lineage{ResultOf: w})
}
