package streamfile

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// survey matches the files that are known with those that the folder holds now.
type survey struct {
	*folder
	sums    *tailSums
	homes   map[*file]*entry
	claimed map[string]bool // by id
	// afresh are the files whose home has other bytes than were read, with any rows in the same places.
	afresh map[*file]bool
}

// update returns the files to keep track of, in the order in which to read them. After an error nothing has changed.
func (f *folder) update(known []*file, sums *tailSums) ([]*file, error) {
	matching, err := f.matching()
	if err != nil && (len(known) == 0 || !f.follow) {
		return nil, err
	}
	if len(matching) > maxFiles {
		return nil, fmt.Errorf("%s has %d files, over the limit of %d", f.path, len(matching), maxFiles)
	}
	s := &survey{folder: f, sums: sums, homes: map[*file]*entry{}, claimed: map[string]bool{}, afresh: map[*file]bool{}}
	for _, find := range []func(*file) (*entry, error){s.itself, s.copyOf, s.leftOpen, s.packedFormOf} {
		for _, file := range known {
			if s.homes[file] != nil {
				continue
			}
			if home, err := find(file); err != nil {
				return nil, err
			} else if home != nil {
				s.homes[file], s.claimed[home.id] = home, true
			}
		}
	}
	if err := s.traceRowless(known); err != nil {
		return nil, err
	}
	if s.missedARename(known) {
		return nil, errMoving
	}

	var files, between []*file
	latest := map[string]*file{} // of those that have had a name
	now := time.Now()
	for _, file := range known {
		home := s.homes[file]
		if home == nil {
			s.drop(file)
			continue
		}
		if s.afresh[file] {
			file.close()
			file.Read = extent{}
		}
		file.moveTo(home, now)
		if next := f.entry(file.Name); file.rotated() && next != nil && next.info.Size() > 0 {
			file.succeeded = true
		}
		files, latest[file.Name] = append(files, file), file
	}
	for _, file := range files {
		if f.follow && file.rotated() && latest[file.Name] == file {
			later := s.adopt(s.rotatedAfter(file, known), file.Name, now)
			between, file.succeeded = append(between, later...), file.succeeded || len(later) > 0
		}
	}
	return slices.Concat(files, between, s.adopt(s.newcomers(matching, known), "", now)), nil
}

// newcomers returns the entries that are new, in the order in which to read them.
func (s *survey) newcomers(matching []*entry, known []*file) []*entry {
	matching = slices.DeleteFunc(matching, func(e *entry) bool { return s.claimed[e.id] })
	if len(matching) == 0 {
		return nil
	}
	followed, packed, fresh := map[string]bool{}, map[string]bool{}, map[string]bool{}
	for _, f := range known {
		if followed[f.Name] = s.follow; s.homes[f] != nil {
			packed[f.name()+packedSuffix] = true
		}
	}
	// A copy or a compressed form of a followed file holds rows that are read under that file's name.
	matching = slices.DeleteFunc(matching, func(e *entry) bool { return followed[originOf(e.name)] || packed[e.name] })
	for _, e := range matching {
		fresh[e.name] = true
	}
	earlier := map[string][]*entry{}
	matching = slices.DeleteFunc(matching, func(e *entry) bool {
		origin := originOf(e.name)
		if !fresh[origin] || fresh[originOf(origin)] {
			return false
		}
		earlier[origin] = append(earlier[origin], e)
		return true
	})
	slices.SortStableFunc(matching, nameOrder())
	var ordered []*entry
	for _, e := range matching {
		slices.SortFunc(earlier[e.name], byAge)
		ordered = append(append(ordered, earlier[e.name]...), e)
	}
	return ordered
}

// byAge compares the rotated forms of one file. Where their times are the same, a date counts up and a number down.
func byAge(a, b *entry) int {
	if order := a.info.ModTime().Compare(b.info.ModTime()); order != 0 {
		return order
	} else if counted.MatchString(a.name) {
		return nameOrder()(b, a)
	}
	return nameOrder()(a, b)
}

// itself finds a file that is still in the folder and was at most added to.
func (s *survey) itself(f *file) (*entry, error) {
	if f.gone {
		return nil, nil
	}
	e := s.find(f.ID, f.name())
	// An id is used again once its file is deleted, and with nothing read there is no content to tell by.
	if e == nil || f.cursor == nil && f.Read.Bytes == 0 && e.name != f.name() && !isRotated(strings.TrimSuffix(e.name, packedSuffix), f.Name) {
		return nil, nil
	}
	if f.unchanged(e) {
		return e, nil
	}
	same, err := s.continues(e, f.Read)
	if err != nil && !errors.Is(err, errMoving) {
		return e, nil // reading it will report that
	} else if !same {
		return nil, err
	}
	return e, nil
}

// copyOf finds the same content in another file: the copy made before a truncation, one that
// an editor or rsync has put in its place, or itself on a file system that gives out new ids.
func (s *survey) copyOf(f *file) (*entry, error) {
	if f.gone || f.Read.Bytes == 0 || f.rowless() && f.rotated() {
		return nil, nil
	}
	if open, _ := s.leftOpen(f); open != nil && open.info.Size() > f.Read.Bytes {
		return nil, nil // a new file may start with the same header, but lacks these rows
	}
	candidates := append([]*entry{s.entry(f.name())}, s.filter(func(name string) bool { return !f.rowless() && isRotated(name, f.Name) })...)
	// Of copies that start alike, the latest is the one that was just made.
	candidates = slices.DeleteFunc(candidates, func(e *entry) bool { return e == nil || s.claimed[e.id] })
	slices.SortStableFunc(candidates, func(a, b *entry) int { return b.info.ModTime().Compare(a.info.ModTime()) })
	for _, e := range candidates {
		if same, err := s.continues(e, f.Read); errors.Is(err, errMoving) {
			return nil, err
		} else if same {
			return e, nil
		}
	}
	return nil, nil
}

// traceRowless finds where the rows went that a file gained before any was read. It has no content
// to tell it by, so a later file can pass for it: the one that was truncated, or one that has its id.
func (s *survey) traceRowless(known []*file) error {
	latest := map[string]*file{}
	for _, f := range known {
		latest[f.Name] = f
	}
	for _, f := range known {
		home := s.homes[f]
		if !s.follow || latest[f.Name] != f || !f.rowless() || home != nil && (home.name == "" || f.unchanged(home)) {
			continue
		}
		first, err := s.firstFormSince(f, known)
		if errors.Is(err, errMoving) {
			return err
		} else if first == nil {
			continue
		}
		if home != nil {
			s.claimed[home.id] = false
		}
		s.homes[f], s.claimed[first.id], s.afresh[f] = first, true, true
	}
	// One that seems younger than its successor has only the id of a younger one, which is then found in its turn.
	for _, f := range known {
		home, next := s.homes[f], s.homes[latest[f.Name]]
		if s.follow && f.rowless() && f.cursor == nil && home != nil && next != nil && next.name != f.Name && byAge(home, next) > 0 {
			s.homes[f], s.claimed[home.id] = nil, false
		}
	}
	return nil
}

// firstFormSince returns the oldest rotated form that has changed since a file was first seen, unless its home will do.
func (s *survey) firstFormSince(f *file, known []*file) (*entry, error) {
	home := s.homes[f]
	forms := slices.DeleteFunc(s.formsOf(f.Name), func(e *entry) bool {
		return s.claimed[e.id] || e.info.ModTime().UnixNano() <= f.Since || home != nil && home.name != f.Name && byAge(e, home) > 0
	})
	slices.SortFunc(forms, byAge)
	for _, e := range forms {
		if held, err := s.isHeld(e, f, known); err != nil {
			return nil, err
		} else if !held {
			return e, nil
		}
	}
	return nil, nil
}

// isHeld reports whether a rotated form's rows are in another place too: a deleted file that is still open, or one that is yet to be truncated.
func (s *survey) isHeld(form *entry, f *file, known []*file) (bool, error) {
	if isPacked(form.name) {
		for _, other := range known {
			if home := s.homes[other]; other.Name == f.Name && home != nil && home.name == "" && !other.rowless() {
				if same, err := s.unpacksTo(form, other.Read); same || errors.Is(err, errMoving) {
					return same, err
				}
			}
		}
		return false, nil
	}
	live := s.homes[f]
	if live == nil || live.name != f.Name {
		return false, nil
	}
	handle, err := s.open(filepath.Join(s.dir, form.name), form.id)
	if err != nil {
		return false, err
	}
	defer handle.Close()
	copied, err := s.sums.extentOf(handle, form.info.Size())
	if err != nil {
		return false, err
	}
	return s.continues(live, copied)
}

// leftOpen finds a file that has left the folder, but can still be read.
func (s *survey) leftOpen(f *file) (*entry, error) {
	if f.cursor == nil {
		return nil, nil
	}
	info, err := f.cursor.handle.Stat()
	if err != nil {
		return nil, err
	}
	if same, err := s.sums.starts(f.cursor.handle, f.Read); !same {
		return nil, err
	}
	return &entry{id: f.ID, info: info}, nil
}

func (s *survey) continues(e *entry, read extent) (bool, error) {
	handle, err := s.open(filepath.Join(s.dir, e.name), e.id)
	if err != nil {
		return false, err
	}
	defer handle.Close()
	return s.sums.starts(handle, read)
}

// missedARename looks again for each file that seems to have left, since a listing is not one moment's.
func (s *survey) missedARename(known []*file) bool {
	var again *folder
	return slices.ContainsFunc(known, func(f *file) bool {
		if f.gone || s.find(f.ID, f.name()) != nil {
			return false
		}
		if again == nil {
			again = s.look()
		}
		return again.find(f.ID, f.name()) != nil
	})
}

// rotatedAfter returns the files that had a name after the one that has lost it, and have lost it too.
func (s *survey) rotatedAfter(f *file, known []*file) []*entry {
	home := s.homes[f]
	later := slices.DeleteFunc(s.formsOf(f.Name), func(e *entry) bool {
		switch {
		case s.claimed[e.id] || byAge(e, home) < 0:
			return true
		case !isPacked(e.name) || isPacked(home.name):
			return false
		case !f.gone || e.info.ModTime().Equal(home.info.ModTime()): // rotation compresses the oldest first
			return true
		}
		held, err := s.isHeld(e, f, known)
		return held || err != nil
	})
	slices.SortFunc(later, byAge)
	return later
}

// formsOf returns what rotation has made of the files with a name.
func (s *survey) formsOf(origin string) []*entry {
	return s.filter(func(name string) bool { return isRotated(name, origin) || s.isPackedRotation(name, origin) })
}

// adopt starts to keep track of the entries that are not claimed. origin is the name that they had, if another.
func (s *survey) adopt(entries []*entry, origin string, now time.Time) (files []*file) {
	for _, e := range entries {
		if !s.claimed[e.id] {
			s.claimed[e.id] = true
			f := &file{mark: mark{Name: cmp.Or(origin, e.name), Since: e.info.ModTime().UnixNano()}, rest: nothing, succeeded: origin != ""}
			f.moveTo(e, now)
			files = append(files, f)
		}
	}
	return files
}

// drop says what may have been lost with a file that is nowhere to be found.
func (s *survey) drop(f *file) {
	f.close()
	switch {
	case !f.rotated() && s.entry(f.Name) != nil:
		s.host.Note("files that were truncated or replaced", fmt.Errorf("%s is read again from its start; any rows that it had after line %d were not read", f.Name, f.sent.Line))
	case f.rest == unknown || f.rest == fragment || f.info != nil && f.info.Size() > f.Read.Bytes:
		s.host.Note("files that went before they were read", fmt.Errorf("%s is gone; its rows after line %d were not read", f.name(), f.sent.Line))
	}
}
