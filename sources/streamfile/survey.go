package streamfile

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"
)

// maxRetired bounds the finished files in other folders that are kept track of though their names are no longer in use.
const maxRetired = 64

// survey matches the files that are known with those that there are now, in three steps:
//
//  1. It finds each known file's home: the file itself, a copy of it, or its compressed form.
//  2. It finds the generations that have come and been rotated since the last look.
//  3. It takes what else the path names as new files, unless they are copies.
//
// It changes nothing until a second look has shown that no rotation went on meanwhile.
type survey struct {
	*folder
	contents
	now   time.Time
	known []*file
	// generations has the known files of each name, oldest first.
	generations map[string][]*file

	homes map[*file]*entry
	// reads is for the files whose homes are to be told by other bytes than before.
	reads map[*file]extent
	// owners is homes the other way round, and copies has the files whose rows are in another file too. Both go by ids.
	owners map[string]*file
	copies map[string]bool

	// searched has what was found of each name's forms, and compared the files in which copies were looked for.
	searched map[search][]*entry
	compared map[*file]bool
	// traced has the files with no rows read whose places were taken by generations that had been missed.
	traced map[*file]bool

	// These are nil until they are needed.
	places       []string
	around       *neighbourhood
	left, recent []*file
	fresh        []*entry
}

// search is a look for the rotated forms of a name in one folder.
type search struct{ dir, origin string }

// update returns the files to keep track of, in the order in which to read them. After an error nothing has changed.
func (f *folder) update(known []*file, kept *memory) ([]*file, error) {
	matching, err := f.matching()
	if err != nil && (len(known) == 0 || !f.follow) {
		return nil, err
	}
	if len(matching) > maxFiles {
		return nil, fmt.Errorf("%s has %d files, over the limit of %d", f.path, len(matching), maxFiles)
	}
	s := &survey{
		folder: f, contents: contents{f, kept, map[*entry][]byte{}, map[parsing]*firstRows{}}, now: time.Now(), known: known,
		generations: map[string][]*file{}, homes: map[*file]*entry{}, reads: map[*file]extent{},
		owners: map[string]*file{}, copies: map[string]bool{},
		searched: map[search][]*entry{}, compared: map[*file]bool{}, traced: map[*file]bool{},
	}
	for _, file := range known {
		s.generations[file.Name] = append(s.generations[file.Name], file)
	}
	if err := s.findHomes(); err != nil {
		return nil, err
	}
	files, err := s.withMissedGenerations()
	if err != nil {
		return nil, err
	}
	newcomers, err := s.newcomers(matching)
	if err != nil {
		return nil, err
	}
	files = append(files, newcomers...)
	if err := s.noteUnread(files); err != nil {
		return nil, err
	}
	if s.hasMoved() {
		return nil, errMoving
	}
	return s.apply(files), nil
}

func (s *survey) settle(f *file, home *entry) { s.homes[f], s.owners[home.id] = home, f }

func (s *survey) isClaimed(e *entry) bool { return s.owners[e.id] != nil }

// adopt starts to keep track of a file. name is the one that it was written under.
func (s *survey) adopt(e *entry, name string, after int64) *file {
	f := &file{mark: mark{Name: name, Since: e.modified(), After: after}, rest: nothing}
	s.settle(f, e)
	return f
}

// forms is formsIn for a search that the second look must repeat.
func (s *survey) forms(origin string, dirs ...string) (forms []*entry) {
	for _, dir := range dirs {
		found, known := s.searched[search{dir, origin}]
		if !known {
			found = s.formsIn(dir, origin)
			s.searched[search{dir, origin}] = found
		}
		forms = append(forms, found...)
	}
	return forms
}

// knownFolders returns the path's own, and those that files are known to have been rotated into.
func (s *survey) knownFolders() []string {
	if s.places == nil {
		s.places = []string{here}
		for _, f := range s.known {
			s.addFolder(filepath.Dir(f.name()))
		}
	}
	return s.places
}

func (s *survey) addFolder(dir string) {
	if !slices.Contains(s.knownFolders(), dir) {
		s.places = append(s.places, dir)
	}
}

func (s *survey) neighbourhood() *neighbourhood {
	if s.around == nil {
		s.around = s.nearby(systemLogrotate)
	}
	return s.around
}

// noteUnread takes the extent of each file whose first rows are yet to be read, to know it by if it is rotated before its turn.
func (s *survey) noteUnread(files []*file) (err error) {
	for _, f := range files {
		if home := s.homes[f]; f.rowless() && home.info.Size() > f.Read.Bytes && f.rest != givenUp {
			s.reads[f], err = s.extentOf(home)
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// hasMoved looks again at what the survey has relied on, since a look is not one moment's.
func (s *survey) hasMoved() bool {
	again := s.look()
	for _, f := range s.known {
		if !f.gone && s.find(f.ID, f.name()) == nil && again.find(f.ID, f.name()) != nil {
			return true
		}
	}
	for search, forms := range s.searched {
		if !slices.EqualFunc(forms, again.formsIn(search.dir, search.origin), isSameForm) {
			return true
		}
		if len(forms) > 0 && !hasOnlyGrown(s.entry(search.origin), again.entry(search.origin)) {
			return true
		}
	}
	for f := range s.compared {
		if same, err := s.startsWith(s.homes[f], f.Read); !same && err == nil || errors.Is(err, errMoving) {
			return true
		}
	}
	return false
}

// isSameForm is false for a copy that was still empty at the first look, whose original may have been truncated since.
func isSameForm(a, b *entry) bool {
	wasFilled := a.info.Size() == 0 && b.info.Size() > 0
	return a.name == b.name && a.id == b.id && !wasFilled && (!isPacked(a.name) || sameState(a.info, b.info))
}

func hasOnlyGrown(before, after *entry) bool {
	return before == nil || after != nil && before.id == after.id && before.info.Size() <= after.info.Size()
}

// apply moves the files to their homes, and returns those that are still of use.
func (s *survey) apply(files []*file) []*file {
	for _, f := range s.known {
		if s.homes[f] == nil {
			s.drop(f)
		}
	}
	hasSuccessor, retired, lastLook := map[string]bool{}, 0, latestSince(files)
	for i, f := range slices.Backward(files) {
		home := s.homes[f]
		if read, changed := s.reads[f]; changed {
			f.knowBy(read, home)
		}
		f.moveTo(home, s.now)
		f.succeeded = f.succeeded || f.rotated() && hasSuccessor[f.Name]
		hasSuccessor[f.Name] = hasSuccessor[f.Name] || home.info.Size() > 0
		if filepath.IsAbs(f.name()) && !f.gone && f.isFinished() && s.entry(f.Name) == nil {
			retired++
			if retired > maxRetired && home.modified() <= lastLook { // a later one would be taken for a missed generation
				f.close()
				files[i] = nil
			}
		}
	}
	s.forgetBefore(s.now)
	return slices.DeleteFunc(files, func(f *file) bool { return f == nil })
}

// drop says what may have been lost with a file that is nowhere to be found.
func (s *survey) drop(f *file) {
	f.close()
	switch {
	case s.traced[f]:
	case !f.rotated() && s.entry(f.Name) != nil:
		s.host.Note("files that were truncated or replaced", fmt.Errorf("%s is read again from its start; any rows that it had after line %d were not read", f.Name, f.sent.Line))
	case f.rest != givenUp && !f.isFinished():
		s.host.Note("files that went before they were read", fmt.Errorf("%s is gone; its rows after line %d were not read", f.name(), f.sent.Line))
	}
}
