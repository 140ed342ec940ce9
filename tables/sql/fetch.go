package sql

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/remote"
	"github.com/weirsql/weir/internal/sqlclient"
)

func (s *source) Fetch(ctx context.Context, lookup *engine.Lookup, keys []string) ([]engine.Answer, error) {
	db := s.database.Acquire()
	defer s.database.Release()
	// The table may have been altered since it was described, so a failure is worth one more try.
	if known := db.layoutOf(lookup); known != nil {
		answers, err := s.fetch(ctx, known, keys)
		if err == nil || ctx.Err() != nil || errors.As(err, new(*remote.DataError)) {
			return answers, err
		}
		db.forget(known)
	}
	described, err := s.describe(ctx, db, lookup)
	if err != nil {
		return nil, err
	}
	return s.fetch(ctx, db.remember(described), keys)
}

// group is the keys of a message that are compared with the table in one way. Most messages have one.
type group struct {
	key    []sqlclient.Column
	keys   []string
	places []int
	tuples [][]any
}

// fetch keeps all that a key may be in one statement, so that it gets no row twice.
func (s *source) fetch(ctx context.Context, l *layout, keys []string) ([]engine.Answer, error) {
	answers, most := make([]engine.Answer, len(keys)), s.dialect.mostTuples(len(l.key))
	var groups []*group
	for place, key := range keys {
		values := l.lookup.KeyValues(key)
		compared, err := s.comparedWith(l.key, values)
		if err != nil {
			answers[place] = engine.Unanswered(&remote.DataError{Err: err})
			continue
		}
		tuples := tuplesOf(compared, values)
		at := slices.IndexFunc(groups, func(g *group) bool { return len(g.tuples)+len(tuples) <= most && slices.Equal(g.key, compared) })
		if at < 0 {
			at, groups = len(groups), append(groups, &group{key: compared})
		}
		g := groups[at]
		g.keys, g.places, g.tuples = append(g.keys, key), append(g.places, place), append(g.tuples, tuples...)
	}
	room := s.maxBytes
	for _, g := range groups {
		rows, err := s.query(ctx, l, g, &room)
		if s.dialect.isDataException(err) {
			return nil, unreadable(err)
		}
		if err != nil {
			return nil, err
		}
		for i, answer := range l.lookup.Match(g.keys, rows) {
			if err := answer.Err(); err != nil {
				answer = engine.Unanswered(&remote.DataError{Err: err})
			}
			answers[g.places[i]] = answer
		}
	}
	return answers, nil
}

// comparedWith returns the key's columns as = would read them beside these values.
func (s *source) comparedWith(key []sqlclient.Column, values []any) ([]sqlclient.Column, error) {
	for i, c := range key {
		switch values[i].(type) {
		case int64, float64:
			if c.Class == sqlclient.Text || c.Class == sqlclient.PaddedText || c.Class == sqlclient.Dynamic { // 7 equals '007' and '7.0' too
				key = slices.Clone(key)
				key[i] = sqlclient.Column{SQL: s.dialect.number(c.SQL), TypeName: "FLOAT8", Class: sqlclient.Double}
			}
		case time.Time:
			if c.Class != sqlclient.Date && c.Class != sqlclient.Timestamp {
				return nil, fmt.Errorf("the key is a timestamp and the column %s is not; in ON, give the key as the text or the number that the column holds", c.Name)
			}
		}
	}
	return key, nil
}

func (s *source) query(ctx context.Context, l *layout, g *group, room *int64) (found [][]byte, _ error) {
	if len(g.tuples) == 0 {
		return nil, nil
	}
	rows, err := s.runInAnyCharset(ctx, l, g)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	values, targets := make([]any, len(l.columns)), make([]any, len(l.columns))
	for i := range targets {
		targets[i] = &values[i]
	}
	for rows.Next() {
		if err := rows.Scan(targets...); err != nil {
			return nil, err
		}
		row, err := sqlclient.RowJSON(l.columns, values, s.marksFloats)
		if err != nil {
			return nil, unreadable(err)
		}
		*room -= int64(len(row))
		if *room < 0 {
			return nil, remote.TooLarge(s.maxBytes)
		}
		found = append(found, row)
	}
	return found, rows.Err()
}

func unreadable(cause error) error {
	return &remote.DataError{Err: fmt.Errorf("a row cannot be read: %w", cause), OfAllKeys: true}
}

func (s *source) run(ctx context.Context, l *layout, key []sqlclient.Column, tuples [][]any) (*sql.Rows, error) {
	condition, args := s.dialect.condition(key, tuples)
	statement, err := l.prepare(ctx, condition)
	if err != nil {
		return nil, err
	}
	return statement.QueryContext(ctx, args...)
}
