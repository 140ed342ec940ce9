package streamsql

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/weirsql/weir/sources/internal/source"
)

// sectionRows is the size at which a section is closed, and so about what it costs to read one again.
var sectionRows = 4096

// window remembers the rows that were read lately, by sections of the cursor that do not overlap. Each row
// of the table that is in a section, and is not among its entries, has yet to be read.
//
// A section is two of the position's notes: its span, as JSON, and its entries.
type window struct {
	store *source.Position[*position]
	// sections are in the order in which they were made. open is the one that reaches up to the mark, and has no To.
	sections []*section
	open     *section
	lastID   int
}

type section struct {
	id int
	span
	entries entries
	// expected is how many rows the table should have in it. suspect is set if it may hold some that are unread.
	expected int
	suspect  bool
	// changedAt is when it last got an entry, and comparedAt when its rows were last compared with those.
	changedAt, comparedAt time.Time
}

const spanPrefix, entriesPrefix = "span ", "rows "

func (s *section) note(prefix string) string { return prefix + strconv.Itoa(s.id) }

// isGap reports whether it is a stretch of ids that no row has had.
func (s *section) isGap() bool { return len(s.entries) == 0 && s.To != nil }

func loadWindow(store *source.Position[*position]) (*window, error) {
	w, notes, now := &window{store: store}, maps.Collect(store.Notes()), time.Now()
	for key, note := range notes {
		s := &section{changedAt: now, comparedAt: now}
		if _, err := fmt.Sscanf(key, spanPrefix+"%d", &s.id); err != nil {
			continue
		}
		if err := json.Unmarshal(note, &s.span); err != nil {
			return nil, fmt.Errorf("the position cannot be read: %w", err)
		}
		s.entries = notes[s.note(entriesPrefix)]
		s.expected = s.entries.len()
		w.sections, w.lastID = append(w.sections, s), max(w.lastID, s.id)
		if s.To == nil {
			w.open = s
		}
	}
	slices.SortFunc(w.sections, func(a, b *section) int { return cmp.Compare(a.id, b.id) })
	return w, nil
}

func (w *window) add(in span, known entries) *section {
	w.lastID++
	s := &section{id: w.lastID, changedAt: time.Now(), comparedAt: time.Now()}
	w.sections = append(w.sections, s)
	w.setSpan(s, in)
	w.enter(s, known)
	return s
}

func (w *window) setSpan(s *section, in span) {
	text, _ := json.Marshal(in) // it is only text
	w.store.RemoveNote(s.note(spanPrefix))
	w.store.AddToNote(s.note(spanPrefix), text)
	s.span = in
	if in.To == nil {
		w.open = s
	}
}

func (w *window) enter(s *section, more entries) {
	if len(more) > 0 {
		s.entries = w.store.AddToNote(s.note(entriesPrefix), more)
		s.expected += more.len()
		s.changedAt = time.Now()
	}
}

// closeAt ends the open section before a cursor, and opens the next.
func (w *window) closeAt(cursor []value) {
	w.setSpan(w.open, span{From: w.open.From, Past: w.open.Past, To: cursor})
	w.add(span{From: cursor}, nil)
}

func (w *window) remove(s *section) {
	w.store.RemoveNote(s.note(spanPrefix))
	w.store.RemoveNote(s.note(entriesPrefix))
	w.sections = slices.DeleteFunc(w.sections, func(other *section) bool { return other == s })
}

// restart forgets all, and watches the rows from the mark on.
func (w *window) restart(at *mark) {
	for len(w.sections) > 0 {
		w.remove(w.sections[len(w.sections)-1])
	}
	w.add(span{From: at.Values, Past: at.Past}, nil)
}

func (w *window) rows() (count int) {
	for _, s := range w.sections {
		count += s.entries.len()
	}
	return count
}
