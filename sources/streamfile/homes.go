package streamfile

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"
	"time"
)

// findHomes tries the surest signs first, since each entry can be the home of only one file.
//
// An id is used again once its file is deleted. So it counts for a file that is open or has its rows to be told by,
// and only last for one that has neither.
func (s *survey) findHomes() error {
	steps := []struct {
		applies func(*file) bool
		find    func(*file) (*entry, error)
	}{
		{func(f *file) bool { return !f.rowless() || f.cursor != nil }, s.itself},
		{func(f *file) bool { return !f.rowless() }, s.relocated},
		{(*file).rowless, s.itself},
		{(*file).rowless, s.relocated},
	}
	for _, step := range steps {
		for _, f := range s.known {
			if s.homes[f] != nil || !step.applies(f) {
				continue
			}
			home, err := step.find(f)
			if err != nil {
				return err
			}
			if home != nil {
				s.settle(f, home)
			}
		}
	}
	return nil
}

// itself finds a file that is where it was or elsewhere in the path's folder, and was at most added to.
func (s *survey) itself(f *file) (*entry, error) {
	if f.gone && f.cursor != nil {
		return nil, nil
	}
	e := s.find(f.ID, f.name())
	switch {
	case e == nil:
		return nil, nil
	case f.unchanged(e):
		return e, nil
	case f.rowless() && f.cursor == nil && (s.isClaimed(e) || !f.mayBeNamed(e.name)):
		return nil, nil
	}
	same, err := s.startsWith(e, f.Read)
	if err != nil && !errors.Is(err, errMoving) {
		return e, nil // reading it will report that
	}
	if !same || s.isClaimed(e) && f.gone {
		return nil, err
	}
	return e, nil
}

// relocated finds a file that is no longer itself in the path's folder.
func (s *survey) relocated(f *file) (*entry, error) {
	open, err := s.leftOpen(f)
	if err != nil || f.gone && open != nil {
		return open, err
	}
	if e, err := s.replacement(f, open); e != nil || err != nil {
		return e, err
	}
	e, err := s.rotatedForm(f)
	if err != nil || e == nil {
		return open, err
	}
	s.addFolder(filepath.Dir(e.name))
	if open != nil && e.id != f.ID { // a writer may still add to the deleted file
		delete(s.reads, f)
		open.name = e.name
		return open, nil
	}
	return e, nil
}

// leftOpen finds a file that was deleted or moved away, but can still be read.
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
	open := &entry{id: f.ID, info: info, handle: f.cursor.handle}
	if f.gone {
		open.name = f.RenamedTo
	}
	return open, nil
}

// replacement finds the same content under the same name: a copy that an editor or rsync
// has put in the file's place, or the file itself on a file system that gives out new ids.
func (s *survey) replacement(f *file, open *entry) (*entry, error) {
	e := s.entry(f.name())
	if e == nil || s.isClaimed(e) || f.gone && f.RenamedTo == "" || f.Read.Bytes == 0 || f.rowless() && f.rotated() {
		return nil, nil
	}
	if open != nil && open.info.Size() > f.Read.Bytes {
		return nil, nil // a new file may start with the same header, but lacks these rows
	}
	if same, err := s.startsWith(e, f.Read); !same {
		return nil, onlyMoving(err)
	}
	return e, nil
}

// rotatedForm finds a file in another folder, or else its rows in a copy or a compressed form.
func (s *survey) rotatedForm(f *file) (*entry, error) {
	copies, err := s.copiesUnderAnyName(f)
	if err != nil {
		return nil, err
	}
	near := s.unclaimed(append(s.candidatesFor(f), copies...))
	if e, err := s.choose(f, near); e != nil || err != nil {
		return e, err
	}
	far := s.unclaimed(s.candidatesNearby(f))
	if e, err := s.choose(f, far); e != nil || err != nil {
		return e, err
	}
	if f.rowless() || f.First == (firstRows{}) {
		return nil, nil
	}
	candidates := slices.DeleteFunc(slices.Concat(near, far), func(e *entry) bool { return !f.predates(e) })
	slices.SortFunc(candidates, byAge)
	for _, e := range slices.Backward(candidates) {
		isCopy, err := s.isShortCopyOf(e, f)
		if err != nil {
			return nil, err
		}
		if isCopy {
			s.reads[f], err = s.extentOf(e)
			return e, err
		}
	}
	return nil, nil
}

func (s *survey) unclaimed(entries []*entry) []*entry {
	return slices.DeleteFunc(entries, func(e *entry) bool { return e == nil || s.isClaimed(e) })
}

// candidatesFor returns the files in the known folders that may have been made of one.
func (s *survey) candidatesFor(f *file) []*entry {
	candidates := s.forms(f.Name, s.knownFolders()...)
	// A file that was first seen under a rotated name goes on through the names of its origin.
	if origin := originOf(f.Name, s.isKnown); origin != "" {
		candidates = append(candidates, s.forms(origin, s.knownFolders()...)...)
	}
	for _, p := range packings {
		candidates = append(candidates, s.finishedEntry(unpackedName(f.name())+p.suffix))
	}
	return candidates
}

// copiesUnderAnyName returns the files that the path matches and that may be copies of one which was emptied or replaced.
func (s *survey) copiesUnderAnyName(f *file) (copies []*entry, _ error) {
	if f.rowless() || f.rotated() || s.entry(f.Name) == nil {
		return nil, nil
	}
	if s.fresh == nil {
		s.fresh = s.unclaimed(s.filter(func(name string) bool { return s.matches(name) && s.finishedEntry(name) != nil }))
	}
	for _, e := range s.fresh {
		if e.name == f.Name {
			continue
		}
		mayBe, err := s.hasFirstRowsOf(e, f)
		if err != nil {
			return nil, err
		}
		if mayBe || f.First == (firstRows{}) && !s.isKnown(e.name) { // a position of format 1 has no first rows
			copies = append(copies, e)
		}
	}
	return copies, nil
}

func (s *survey) isKnown(name string) bool { return len(s.generations[name]) > 0 }

// candidatesNearby is candidatesFor in the folders that are not known to be used.
func (s *survey) candidatesNearby(f *file) (candidates []*entry) {
	n := s.neighbourhood()
	dirs := n.folders
	if f.cursor != nil {
		if dir := folderOf(f.cursor.handle); dir != "" && dir != n.own && !slices.Contains(dirs, dir) {
			dirs = append([]string{dir}, dirs...)
		}
	}
	for _, dir := range dirs {
		if n.has(dir, f.Name) {
			// That is another writer's folder, unless the file itself was moved there. It is then followed only for rows that are unread.
			if e := s.entry(filepath.Join(dir, f.Name)); e != nil && e.id == f.ID && (f.rest != nothing || e.info.Size() > f.Read.Bytes) {
				candidates = append(candidates, e)
			}
		} else if !slices.Contains(s.knownFolders(), dir) && len(s.formsIn(dir, f.Name)) > 0 {
			candidates = append(candidates, s.forms(f.Name, dir)...)
		}
	}
	return candidates
}

// choose returns the candidate that starts as the file did. Several may, if each generation starts with the same rows.
// The file itself is then the best, and next the first that was written after the file came.
func (s *survey) choose(f *file, candidates []*entry) (*entry, error) {
	rank := func(e *entry) int {
		switch {
		case e.id == f.ID:
			return 0
		case f.predates(e):
			return 1
		}
		return 2
	}
	candidates = slices.DeleteFunc(slices.Clone(candidates), func(e *entry) bool { return !f.mayHaveBecome(e) })
	slices.SortFunc(candidates, func(a, b *entry) int {
		if rank(a) == 2 && rank(b) == 2 {
			return byAge(b, a)
		}
		return cmp.Or(rank(a)-rank(b), byAge(a, b))
	})
	for _, e := range slices.Compact(candidates) {
		same, err := s.startsWith(e, f.Read)
		if same {
			return e, nil
		}
		if !errors.Is(err, errMoving) && isPacked(e.name) && !f.rowless() {
			same, err = s.unpacksTo(e, f.Read)
		}
		if same {
			s.reads[f], err = s.extentOf(e)
			return e, err
		}
		if errors.Is(err, errMoving) {
			return nil, err
		}
	}
	return nil, nil
}

// mayHaveBecome spares most files the check of their content.
func (f *file) mayHaveBecome(e *entry) bool {
	switch {
	case f.rowless(): // a header tells it from no other
		return e.id == f.ID
	case e.id == f.ID || unpackedName(e.name) == unpackedName(f.name()):
		return true
	case !isPacked(e.name) && kinshipOf(e.name, f.Name) == certain:
		return e.info.Size() > 0
	}
	// Some programs that compress keep only the seconds of a file's time.
	return !e.info.ModTime().Before(time.Unix(0, min(f.Since, f.After)).Truncate(time.Second))
}
