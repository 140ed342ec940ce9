package sql

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/remote"
)

func (s *source) Fetch(ctx context.Context, lookup *engine.Lookup, keys []string) ([]engine.Answer, error) {
	db := s.database.Acquire()
	defer s.database.Release()
	// The table may have been altered since it was described, so a failure is worth one more try.
	if known := db.layoutOf(lookup); known != nil {
		answers, err := s.fetch(ctx, known, keys)
		if err == nil || ctx.Err() != nil || errors.As(err, new(tooLargeError)) {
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

// fetch keeps all that a key may be in one statement, so that it gets no row twice.
func (s *source) fetch(ctx context.Context, l *layout, keys []string) (answers []engine.Answer, _ error) {
	room, most := s.maxBytes, s.dialect.mostTuples(len(l.key))
	for len(keys) > 0 {
		var tuples [][]any
		count := 0
		for ; count < len(keys); count++ {
			more := tuplesOf(l.key, l.lookup.KeyValues(keys[count]))
			if count > 0 && len(tuples)+len(more) > most {
				break
			}
			tuples = append(tuples, more...)
		}
		rows, err := s.query(ctx, l, tuples, &room)
		if err != nil {
			return nil, err
		}
		answers, keys = append(answers, l.lookup.Match(keys[:count], rows)...), keys[count:]
	}
	return answers, nil
}

// tooLargeError is no reason to describe the table again.
type tooLargeError struct{ error }

func (s *source) query(ctx context.Context, l *layout, tuples [][]any, room *int64) (found [][]byte, _ error) {
	if len(tuples) == 0 {
		return nil, nil
	}
	rows, err := s.run(ctx, l, l.key, tuples)
	if isForeignText(err) {
		rows, err = s.run(ctx, l, asUnicode(l.key), tuples)
	}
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
		row, err := rowJSON(l.columns, values)
		if err != nil {
			return nil, fmt.Errorf("a row cannot be read: %w", err)
		}
		if *room -= int64(len(row)); *room < 0 {
			return nil, tooLargeError{remote.TooLarge(s.maxBytes)}
		}
		found = append(found, row)
	}
	return found, rows.Err()
}

func (s *source) run(ctx context.Context, l *layout, key []column, tuples [][]any) (*sql.Rows, error) {
	condition, args := s.dialect.condition(key, tuples)
	statement, err := l.prepare(ctx, condition)
	if err != nil {
		return nil, err
	}
	return statement.QueryContext(ctx, args...)
}
