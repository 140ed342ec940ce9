package streamfile

import (
	"path/filepath"
	"slices"
)

// withMissedGenerations returns the known files that have homes, and among them the generations that no look has seen:
// those that were written and rotated during a stop or a stall, or between two looks.
func (s *survey) withMissedGenerations() ([]*file, error) {
	var last []*file
	before := map[*file][]*file{}
	for _, f := range s.known {
		line := s.generations[f.Name]
		if f != line[0] {
			continue
		}
		first := slices.IndexFunc(line, s.mayPrecedeMissed)
		if first < 0 {
			continue
		}
		missed, err := s.missedGenerations(line)
		if err != nil {
			return nil, err
		}
		for _, e := range missed {
			adopted := s.adopt(e, f.Name, min(line[first].After, e.modified()-1))
			if next := s.firstAfter(e, line[first:]); next != nil {
				before[next] = append(before[next], adopted)
			} else {
				last = append(last, adopted)
			}
		}
	}
	files := make([]*file, 0, len(s.known))
	for _, f := range s.known {
		if s.homes[f] != nil {
			files = append(append(files, before[f]...), f)
		}
	}
	return append(files, last...), nil
}

// mayPrecedeMissed reports whether generations may have been missed from this file on.
func (s *survey) mayPrecedeMissed(f *file) bool {
	line, home := s.generations[f.Name], s.homes[f]
	return s.isDoubtful(f) || f == line[len(line)-1] && (home == nil || home.handle != nil || home.name != f.Name)
}

// isDoubtful reports whether a later file may be passing for one that has no rows to be told by:
// the same file after a truncation, or another that has got its id.
func (s *survey) isDoubtful(f *file) bool {
	home := s.homes[f]
	if !f.rowless() || home == nil {
		return f.rowless()
	}
	if f.info == nil {
		return home.modified() != f.Since || home.info.Size() != f.Read.Bytes
	}
	return !f.unchanged(home)
}

// isForm reports whether a file's home is one of those that rotation leaves, and so has its place among them by age.
func isForm(f *file, home *entry) bool {
	return home != nil && home.handle == nil && kinshipOf(home.name, f.Name) != unrelated
}

// firstAfter returns the first of the files that was written after a form, or nil.
func (s *survey) firstAfter(form *entry, line []*file) *file {
	for _, f := range line {
		home := s.homes[f]
		switch {
		case home == nil || home.handle != nil:
		case isForm(f, home) && byAge(form, home) < 0, home.name == f.Name, home.name == f.Name+transitSuffix && f.rowless():
			return f
		}
	}
	return nil
}

// missedGenerations returns those of one name, oldest first.
func (s *survey) missedGenerations(line []*file) ([]*entry, error) {
	origin := line[0].Name
	schemes := s.schemesOf(line)
	starts := slices.DeleteFunc(slices.Clone(line), func(f *file) bool { return !s.mayPrecedeMissed(f) })
	for _, f := range starts {
		if s.mayHaveOnlyItsID(f) { // its home is then put in its place by age with the others
			s.homes[f], s.owners[s.homes[f].id] = nil, nil
		}
	}
	// A file that has a home and rows to be told by has shown where it was rotated to.
	guesses := slices.ContainsFunc(starts, func(f *file) bool { return f.rowless() || s.homes[f] == nil })
	forms := s.formsOf(origin, guesses)
	if hasLikelyForm(forms, origin) && s.isInTransit(starts[0]) {
		return nil, errMoving
	}
	forms = slices.DeleteFunc(s.unclaimed(forms), func(e *entry) bool {
		return !slices.ContainsFunc(starts, func(f *file) bool { return s.mayFollow(e, f) })
	})
	forms = ofOneRotation(forms, origin, schemes)
	missed, err := s.withoutCopies(forms, origin)
	slices.SortFunc(missed, byAge)
	for _, f := range starts {
		s.traced[f] = f.rowless() && len(forms) > 0
	}
	return missed, err
}

// mayHaveOnlyItsID reports whether a file's home may be a later generation that has got its id.
func (s *survey) mayHaveOnlyItsID(f *file) bool {
	home := s.homes[f]
	if home == nil || f.cursor != nil || !s.isDoubtful(f) {
		return false
	}
	line := s.generations[f.Name]
	later := line[slices.Index(line, f)+1:]
	switch home.name {
	case f.Name:
		return len(later) > 0
	case f.Name + transitSuffix:
		return slices.ContainsFunc(later, func(other *file) bool { return s.homes[other] == nil || s.homes[other].name != f.Name })
	}
	return schemeOf(home.name, f.Name) != scheme{}
}

// formsOf returns a name's forms in the known folders. If those have none, it may guess at another.
func (s *survey) formsOf(origin string, guesses bool) []*entry {
	forms := s.forms(origin, s.knownFolders()...)
	if guesses && !hasLikelyForm(forms, origin) {
		if dir := s.neighbourhood().guess(origin); dir != "" {
			forms = append(forms, s.forms(origin, dir)...)
		}
	}
	return forms
}

// isInTransit reports whether a generation that no look has seen is being copied to its rotated name, after a known one.
// It must not be overtaken, and its copy is not whole yet. A file that stays for long was only left behind.
func (s *survey) isInTransit(known *file) bool {
	e, live := s.entry(known.Name+transitSuffix), s.entry(known.Name)
	if e == nil || s.isClaimed(e) || e.info.Size() == 0 || !known.predates(e) {
		return false
	}
	if live != nil && live.info.Size() > 0 && live.modified() < e.modified() {
		return false // it is the next file, which is renamed when it is whole
	}
	return s.now.Sub(s.noteOf(e, s.now).changedAt) < rotationGrace
}

// mayFollow reports whether a form was written after a file came.
func (s *survey) mayFollow(form *entry, f *file) bool {
	home := s.homes[f]
	switch {
	case s.isDoubtful(f) || !isForm(f, home):
		return f.predates(form)
	case isPacked(form.name) && !isPacked(home.name): // rotation compresses the oldest first, and may give it a new time
		return false
	}
	return byAge(form, home) > 0
}

// schemesOf returns those of the names that the files have been seen to get.
func (s *survey) schemesOf(line []*file) map[scheme]bool {
	schemes := map[scheme]bool{}
	for _, f := range line {
		schemes[schemeOf(f.name(), f.Name)] = true
		if home := s.homes[f]; home != nil {
			schemes[schemeOf(home.name, f.Name)] = true
		}
	}
	delete(schemes, scheme{})
	return schemes
}

// ofOneRotation leaves out the forms that may be files of their own. A name such as app-2.log
// counts only if rotation has been seen to give such names, and app.2.log only if it has not been seen to give others.
func ofOneRotation(forms []*entry, origin string, schemes map[scheme]bool) []*entry {
	least := likely
	if len(schemes) > 0 || slices.ContainsFunc(forms, func(e *entry) bool { return kinshipOf(e.name, origin) == certain }) {
		least = certain
	}
	return slices.DeleteFunc(forms, func(e *entry) bool { return kinshipOf(e.name, origin) < least && !schemes[schemeOf(e.name, origin)] })
}

// withoutCopies leaves out the forms whose rows are still in the file that they were made of: one
// that is yet to be truncated or deleted, or one that is deleted but open.
func (s *survey) withoutCopies(forms []*entry, origin string) (kept []*entry, err error) {
	for _, e := range forms {
		for _, original := range s.originalsOf(e, origin) {
			isCopy, err := s.isCopyOf(e, original)
			if err != nil {
				return nil, err
			}
			if isCopy && original.handle != nil && !filepath.IsAbs(original.name) && filepath.IsAbs(e.name) {
				original.name = e.name // so the folder is known from now on
			}
			s.copies[e.id] = s.copies[e.id] || isCopy
		}
		if !s.copies[e.id] {
			kept = append(kept, e)
		}
	}
	return kept, nil
}

func (s *survey) originalsOf(form *entry, origin string) (originals []*entry) {
	line, live := s.generations[origin], s.entry(origin)
	for _, f := range s.leaving() {
		if s.homes[f] != nil && (f.Name == origin || kinshipOf(f.Name, origin) != unrelated) {
			originals = append(originals, s.homes[f])
		}
	}
	if live == nil {
		return originals
	}
	// Where rotation is seen to rename, a form that is like the new file merely has the same rows.
	renames := len(line) > 0 && !slices.ContainsFunc(line, func(f *file) bool { return f.ID == live.id })
	if !renames || kinshipOf(form.name, origin) != certain {
		originals = append(originals, live)
	}
	return originals
}

// newFile adopts a file under its own name, and notes the time of the forms that were there before it.
func (s *survey) newFile(e *entry) (*file, error) {
	after := e.modified() - 1
	if !s.follow && s.stateDir == "" {
		return s.adopt(e, e.name, after), nil
	}
	forms := slices.DeleteFunc(s.formsOf(e.name, true), func(form *entry) bool {
		return kinshipOf(form.name, e.name) < likely || s.isClaimed(form) && s.owners[form.id].Name == e.name
	})
	if len(forms) > 0 {
		// Only the latest can be a copy that is under way, and only those that are not older than the file can be mistaken.
		latest := slices.MaxFunc(forms, byAge)
		earlier, err := s.withoutCopies(slices.DeleteFunc(forms, func(form *entry) bool { return form != latest && form.modified() <= after }), e.name)
		if err != nil {
			return nil, err
		}
		if s.copies[latest.id] && latest.info.Size() > 0 {
			after = min(after, latest.modified()-1)
		}
		for _, form := range earlier {
			after = max(after, form.modified())
		}
	}
	return s.adopt(e, e.name, after), nil
}

// latestSince returns a time that the last look came after, by the clock of the files.
func latestSince(files []*file) (latest int64) {
	for _, f := range files {
		latest = max(latest, f.Since)
	}
	return latest
}

// missedBefore adopts the generations of a name that came, and was rotated, since the last look. The path names only the last of them.
func (s *survey) missedBefore(e *entry, lastLook int64) (files []*file, err error) {
	forms := slices.DeleteFunc(s.unclaimed(s.formsOf(e.name, true)), func(form *entry) bool {
		return s.matches(form.name) || form.modified() <= lastLook
	})
	forms, err = s.withoutCopies(ofOneRotation(forms, e.name, nil), e.name)
	slices.SortFunc(forms, byAge)
	for _, form := range forms {
		files = append(files, s.adopt(form, e.name, lastLook))
	}
	return files, err
}
