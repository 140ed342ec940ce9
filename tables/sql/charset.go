package sql

import (
	"context"
	"database/sql"
	"slices"
	"strings"
	"sync"
)

// A key with a character that the database cannot hold matches nothing, but fails the statement for all the others.

// mostRetries bounds the statements that one message spends on finding such characters.
const mostRetries = 8

// foreignCharacters are those that the database is known not to have.
type foreignCharacters struct {
	mu    sync.Mutex
	known map[rune]bool
}

func (f *foreignCharacters) add(character rune) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.known == nil {
		f.known = map[rune]bool{}
	}
	f.known[character] = true
}

// filter leaves out the tuples that have one.
func (f *foreignCharacters) filter(tuples [][]any) [][]any {
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(f.known) == 0 {
		return tuples
	}
	return slices.DeleteFunc(slices.Clone(tuples), func(tuple []any) bool {
		return slices.ContainsFunc(tuple, func(value any) bool {
			text, _ := value.(string)
			return strings.ContainsFunc(text, func(character rune) bool { return f.known[character] })
		})
	})
}

// runInAnyCharset drops the keys with characters that the database names as foreign, so that the others can use an index.
// If it names none, or too many, the columns are compared as Unicode.
func (s *source) runInAnyCharset(ctx context.Context, l *layout, g *group) (*sql.Rows, error) {
	for retries := 0; ; retries++ {
		tuples := l.foreign.filter(g.tuples)
		rows, err := s.run(ctx, l, g.key, tuples)
		character, isForeign := s.dialect.foreignCharacter(err)
		if !isForeign {
			return rows, err
		}
		if character == 0 || retries == mostRetries {
			return s.run(ctx, l, s.dialect.asUnicode(g.key), tuples)
		}
		l.foreign.add(character)
	}
}
