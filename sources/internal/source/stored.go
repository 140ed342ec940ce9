package source

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"unicode/utf8"

	"github.com/weirsql/weir/internal/stream"
)

// storedPosition is what the position's file holds.
type storedPosition struct {
	about string
	// id tells this position's origins from those of any other.
	id       string
	position json.RawMessage
	nodes    map[string]node
	anchors  map[string]anchor
	notes    map[string][]byte
	sent     map[stream.Origin]furthest
	// batches is the latest Batch in sent, and notedBatches the latest that the file has or is about to get.
	batches, notedBatches int64

	// written is the position in the file, and unwritten the other changes that the file lacks.
	written   json.RawMessage
	unwritten positionRecord
}

// positionRecord is a record of the file. The first is whole, and each later one has only what has changed.
type positionRecord struct {
	About    string          `json:"about,omitempty"`
	ID       string          `json:"id,omitempty"`
	Position json.RawMessage `json:"position,omitempty"`
	Edit     *edit           `json:"edit,omitempty"`
	// Nodes has null for one that is gone.
	Nodes   map[string]*node           `json:"nodes,omitempty"`
	Anchors map[string]anchor          `json:"anchors,omitempty"`
	Sent    map[stream.Origin]furthest `json:"sent,omitempty"`
	Notes   []noteChange               `json:"notes,omitempty"`
}

// edit replaces the bytes of the position's JSON from one index up to another.
type edit struct {
	From int    `json:"from"`
	To   int    `json:"to"`
	Text string `json:"text"`
}

type noteChange struct {
	Key string `json:"key"`
	// Add is stored after the record's JSON, which has only its Size.
	Add    []byte `json:"-"`
	Size   int    `json:"size,omitempty"`
	Remove bool   `json:"remove,omitempty"`
}

// newStoredPosition returns one that no file has yet.
func newStoredPosition(about, id string) storedPosition {
	return storedPosition{
		about: about, id: id, unwritten: positionRecord{About: about, ID: id},
		nodes: map[string]node{}, anchors: map[string]anchor{}, notes: map[string][]byte{}, sent: map[stream.Origin]furthest{},
	}
}

func put[K comparable, V any](m *map[K]V, key K, value V) {
	if *m == nil {
		*m = map[K]V{}
	}
	(*m)[key] = value
}

func (s *storedPosition) setPosition(text json.RawMessage) {
	if !bytes.Equal(text, s.position) { // or the anchors would keep copies
		s.position = text
	}
}

func (s *storedPosition) setNode(name string, n node) {
	if had, known := s.nodes[name]; !known || had != n {
		s.nodes[name] = n
		put(&s.unwritten.Nodes, name, &n)
	}
}

func (s *storedPosition) removeNode(name string) {
	delete(s.nodes, name)
	delete(s.anchors, name)
	delete(s.unwritten.Anchors, name)
	put(&s.unwritten.Nodes, name, nil)
}

func (s *storedPosition) setAnchor(name string, a anchor) {
	s.anchors[name] = a
	put(&s.unwritten.Anchors, name, a)
}

func (s *storedPosition) changeNote(change noteChange) {
	s.applyToNote(change)
	s.unwritten.Notes = append(s.unwritten.Notes, change)
}

func (s *storedPosition) applyToNote(change noteChange) {
	if change.Remove {
		delete(s.notes, change.Key)
	} else {
		s.notes[change.Key] = append(s.notes[change.Key], change.Add...)
	}
}

func (s *storedPosition) isWritten() bool {
	u := &s.unwritten
	return u.ID == "" && len(u.Nodes)+len(u.Anchors)+len(u.Sent)+len(u.Notes) == 0 && bytes.Equal(s.written, s.position)
}

func (s *storedPosition) markWritten() { s.written, s.unwritten = s.position, positionRecord{} }

// changes returns the record that brings the file up to date.
func (s *storedPosition) changes() positionRecord {
	r := s.unwritten
	if !bytes.Equal(s.written, s.position) {
		r.Edit = editBetween(s.written, s.position)
	}
	return r
}

// editBetween leaves out what both start and end with. It cuts between characters, since JSON holds only whole ones.
func editBetween(old, text []byte) *edit {
	shorter := min(len(old), len(text))
	start, end := 0, 0
	for start < shorter && old[start] == text[start] {
		start++
	}
	for start > 0 && start < len(text) && !utf8.RuneStart(text[start]) {
		start--
	}
	for start+end < shorter && old[len(old)-1-end] == text[len(text)-1-end] {
		end++
	}
	for end > 0 && !utf8.RuneStart(text[len(text)-end]) {
		end--
	}
	return &edit{From: start, To: len(old) - end, Text: string(text[start : len(text)-end])}
}

// whole returns the record that starts a file.
func (s *storedPosition) whole() positionRecord {
	r := positionRecord{About: s.about, ID: s.id, Position: s.position, Anchors: s.anchors, Sent: s.sent}
	for name, n := range s.nodes {
		put(&r.Nodes, name, &n)
	}
	for _, key := range slices.Sorted(maps.Keys(s.notes)) {
		r.Notes = append(r.Notes, noteChange{Key: key, Add: s.notes[key], Size: len(s.notes[key])})
	}
	return r
}

// apply takes the next record of a file.
func (s *storedPosition) apply(r *positionRecord) error {
	if r.ID != "" {
		*s = newStoredPosition(r.About, r.ID)
		s.position = r.Position
	}
	if s.id == "" {
		return errors.New("its first record is missing")
	}
	if e := r.Edit; e != nil {
		if e.From < 0 || e.From > e.To || e.To > len(s.position) {
			return errors.New("a record does not fit the one before it")
		}
		s.position = slices.Concat(s.position[:e.From], []byte(e.Text), s.position[e.To:])
	}
	for name, n := range r.Nodes {
		if n == nil {
			s.removeNode(name)
		} else {
			s.nodes[name] = *n
		}
	}
	maps.Copy(s.anchors, r.Anchors)
	for origin, f := range r.Sent {
		s.sent[origin], s.batches = f, max(s.batches, f.Batch)
	}
	s.notedBatches = s.batches
	for _, change := range r.Notes {
		s.applyToNote(change)
	}
	s.markWritten()
	return nil
}
