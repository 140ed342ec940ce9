package streamfile

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// copyPatience is how long a file with a name of its own waits while it is only the start of another, which may be about to be truncated.
const copyPatience = 3 * time.Second

// newcomers adopts the entries that the path names and that are new, in the order in which to read them.
func (s *survey) newcomers(matching []*entry) (files []*file, err error) {
	matching, err = s.withoutKnownRows(s.unclaimed(matching))
	if err != nil || len(matching) == 0 {
		return nil, err
	}
	lastSeen := latestSince(s.known)
	for _, e := range inOrder(matching) {
		if s.isClaimed(e) { // it is another link to a file before it
			continue
		}
		if len(s.known) > 0 && !s.isKnown(e.name) {
			missed, err := s.missedBefore(e, lastSeen)
			if err != nil {
				return nil, err
			}
			files = append(files, missed...)
		}
		f, err := s.newFile(e)
		if err != nil {
			return nil, err
		}
		files = append(files, f)
	}
	return files, nil
}

// withoutKnownRows leaves out the copies and the compressed forms of known files, whose rows are read under those files' names.
func (s *survey) withoutKnownRows(entries []*entry) (kept []*entry, err error) {
	entries = slices.DeleteFunc(entries, func(e *entry) bool { return s.follow && s.isKnown(certainOriginOf(e.name)) })
	for _, e := range entries {
		waits, err := s.waitsAsCopy(e)
		if err != nil {
			return nil, err
		}
		if !waits {
			kept = append(kept, e)
		}
	}
	return kept, nil
}

// waitsAsCopy reports whether a new file has nothing but the start of a known one. If that one is truncated, the copy becomes its home.
// Under a rotated name it waits for as long as that takes. Under any other it may just have the same rows, and is soon read.
func (s *survey) waitsAsCopy(e *entry) (bool, error) {
	if s.copies[e.id] {
		return true, nil
	}
	if n := s.notes[e.id]; n != nil && s.noteOf(e, s.now).isCopy {
		return true, nil
	}
	if isCopy, err := s.isBesidePlainForm(e); isCopy || err != nil {
		return isCopy, err
	}
	isCopy, err := s.isCopyOfAny(e, s.originalsByName(e))
	if isCopy {
		s.noteOf(e, s.now).isCopy = e.info.Size() > 0
	}
	if isCopy || err != nil || !s.follow {
		return isCopy, err
	}
	if line := s.generations[e.name]; len(line) > 0 && (e.info.Size() == 0 || s.homes[line[len(line)-1]] != nil) {
		return false, nil // it is the next generation of its name
	}
	isCopy, err = s.isCopyOfAny(e, s.lastWritten())
	if !isCopy {
		return false, err
	}
	n := s.noteOf(e, s.now)
	if n.heldSince.IsZero() {
		n.heldSince = s.now
	}
	return s.now.Sub(n.changedAt) < copyPatience && s.now.Sub(n.heldSince) < rotationGrace, nil
}

// isBesidePlainForm reports whether a compressed file has only rows of the plain one, which is read.
func (s *survey) isBesidePlainForm(e *entry) (bool, error) {
	plain := s.entry(unpackedName(e.name))
	if !isPacked(e.name) || plain == nil || !s.isClaimed(plain) && !s.matches(plain.name) {
		return false, nil
	}
	n := s.noteOf(e, s.now)
	if n.plainID == plain.id {
		return true, nil
	}
	isCopy, err := s.isCopyOf(e, plain)
	if isCopy {
		n.plainID = plain.id
	}
	return isCopy, err
}

func (s *survey) isCopyOfAny(e *entry, originals []*file) (bool, error) {
	for _, f := range originals {
		if _, moved := s.reads[f]; !moved {
			s.compared[f] = true
		}
		if isCopy, err := s.isCopyOf(e, s.homes[f]); isCopy || err != nil {
			return isCopy, err
		}
	}
	return false, nil
}

func (s *survey) hasPlainHome(f *file) bool {
	home := s.homes[f]
	return home != nil && (home.handle != nil || !isPacked(home.name))
}

// originalsByName returns the files of which a new one seems to be a rotated form.
func (s *survey) originalsByName(e *entry) []*file {
	originals := slices.Clone(s.generations[originOf(e.name, s.isKnown)])
	for _, f := range s.leaving() {
		if home := s.homes[f]; home != nil && (home.name == e.name || f.name() == unpackedName(e.name) || kinshipOf(e.name, f.Name) != unrelated) {
			originals = append(originals, f)
		}
	}
	return slices.DeleteFunc(originals, func(f *file) bool { return !s.hasPlainHome(f) })
}

// leaving returns the files that are deleted but open, or are being copied to their rotated names.
func (s *survey) leaving() []*file {
	if s.left == nil {
		s.left = slices.DeleteFunc(append([]*file{}, s.known...), func(f *file) bool {
			home := s.homes[f]
			return home == nil || home.handle == nil && home.name != f.Name+transitSuffix
		})
	}
	return s.left
}

// lastWritten returns the files that are likeliest to be copied and truncated.
func (s *survey) lastWritten() []*file {
	if s.recent == nil {
		files := slices.DeleteFunc(append([]*file{}, s.known...), func(f *file) bool {
			return !s.hasPlainHome(f) || s.homes[f].name != f.Name || s.homes[f].info.Size() == 0
		})
		slices.SortFunc(files, func(a, b *file) int { return cmp.Compare(s.homes[b].modified(), s.homes[a].modified()) })
		s.recent = files[:min(len(files), maxOpen)]
	}
	return s.recent
}

// inOrder sorts files by name, but puts a file's rotated forms before it, oldest first.
func inOrder(entries []*entry) (ordered []*entry) {
	names := map[string]bool{}
	for _, e := range entries {
		names[e.name] = true
	}
	originIn := func(name string) string {
		origin := originOf(name, func(origin string) bool { return names[origin] })
		if !strings.HasPrefix(name, origin) && !counted.MatchString(name) {
			return "" // a date before the extension sorts as it should, whatever the file's time
		}
		return origin
	}
	earlier := map[string][]*entry{}
	entries = slices.DeleteFunc(entries, func(e *entry) bool {
		origin := originIn(e.name)
		if origin == "" || originIn(origin) != "" {
			return false
		}
		earlier[origin] = append(earlier[origin], e)
		return true
	})
	slices.SortStableFunc(entries, nameOrder())
	for _, e := range entries {
		slices.SortFunc(earlier[e.name], byAge)
		ordered = append(append(ordered, earlier[e.name]...), e)
	}
	return ordered
}
