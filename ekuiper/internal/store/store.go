// Package store keeps named JSON values in one file, to which each change is appended whole or not at all.
//
// The first line is {"format":1}. Each further line is an array of changes. A last line that is not whole was cut short by a crash.
package store

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"

	"github.com/weirsql/weir/internal/statedir"
)

const (
	fileName = "catalog"
	format   = 1
	// slack is how far the file may outgrow twice its size at the last rewrite.
	slack = 64 << 10
)

type header struct {
	Format int `json:"format"`
}

// Key names a value.
type Key struct {
	Section string `json:"section"`
	Name    string `json:"name"`
}

// Values are what a store holds. Among changes, a nil value removes its key.
type Values map[Key]json.RawMessage

type change struct {
	Key
	Value json.RawMessage `json:"value,omitempty"`
}

// Store is not safe for concurrent use.
type Store struct {
	dir    *statedir.Dir
	values Values
	// room is how many more bytes may be appended before the file is written afresh.
	room int
	// hasHistory is set while the file holds values that have been replaced.
	hasHistory bool
}

// Open reads the store of a directory, which the caller must own.
func Open(dir *statedir.Dir) (*Store, error) {
	s := &Store{dir: dir, values: Values{}}
	if err := dir.Create(); err != nil {
		return nil, err
	}
	if _, err := dir.Read(fileName, s.read); err != nil {
		return nil, fmt.Errorf("%s: %w", dir.Path(fileName), err)
	}
	return s, nil
}

func (s *Store) read(file io.Reader) error {
	lines := bufio.NewReader(file)
	line, err := lines.ReadBytes('\n')
	var h header
	if err != nil || json.Unmarshal(line, &h) != nil || h.Format < 1 {
		return errors.Join(errors.New("it is not a catalog"), err)
	}
	if h.Format > format {
		return fmt.Errorf("it has the format %d, which needs a newer Weir", h.Format)
	}
	for number := 2; ; number++ {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		var changes []change
		if json.Unmarshal(line, &changes) == nil {
			s.enter(changes)
		} else if _, err := lines.Peek(1); !errors.Is(err, io.EOF) {
			return fmt.Errorf("line %d is damaged; mend it, or move the file away and import an export", number)
		}
	}
}

func (s *Store) enter(changes []change) {
	for _, c := range changes {
		s.hasHistory = s.hasHistory || s.values[c.Key] != nil
		s.values[c.Key] = c.Value
		if c.Value == nil {
			delete(s.values, c.Key)
		}
	}
}

// Values returns all that is stored. The caller must not change it.
func (s *Store) Values() Values { return s.values }

// Write returns once the disk has all the changes. If it fails, the store is as it was.
func (s *Store) Write(values Values) error {
	changes := slices.DeleteFunc(inOrder(values), func(c change) bool { return string(s.values[c.Key]) == string(c.Value) })
	if len(changes) == 0 {
		return nil
	}
	line, err := json.Marshal(changes)
	if err != nil {
		return err
	}
	// A file that has just been opened, or whose last write failed, has no room, since it may end in half a line.
	if s.room <= 0 {
		if err := s.rewrite(); err != nil {
			return err
		}
	}
	if err := s.appendLine(append(line, '\n')); err != nil {
		s.room = 0
		_ = s.rewrite() // which takes back a line that is whole and not synced; the next write tries again
		return err
	}
	s.room -= len(line)
	s.enter(changes)
	return nil
}

func (s *Store) appendLine(line []byte) error {
	file, err := s.dir.OpenFile(fileName, os.O_WRONLY|os.O_APPEND)
	if err != nil {
		return err
	}
	_, err = file.Write(line)
	return errors.Join(err, file.Sync(), file.Close())
}

func (s *Store) rewrite() error {
	err := s.dir.Replace(fileName, func(file io.Writer) error {
		lines := json.NewEncoder(file)
		err := lines.Encode(header{format})
		for _, c := range inOrder(s.values) {
			err = cmp.Or(err, lines.Encode([]change{c}))
		}
		return err
	})
	if err == nil {
		size, _ := s.dir.Size(fileName)
		s.room, s.hasHistory = int(size)+slack, false
	}
	return err
}

// Close leaves in the file no value that has been replaced, such as a former password.
func (s *Store) Close() error {
	if !s.hasHistory {
		return nil
	}
	return s.rewrite()
}

func inOrder(values Values) (changes []change) {
	byName := func(a, b Key) int { return cmp.Or(cmp.Compare(a.Section, b.Section), cmp.Compare(a.Name, b.Name)) }
	for _, key := range slices.SortedFunc(maps.Keys(values), byName) {
		changes = append(changes, change{key, values[key]})
	}
	return changes
}
