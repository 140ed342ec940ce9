package streamtoredis

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/weirsql/weir/internal/rawjson"
	"github.com/weirsql/weir/internal/redisclient"
	"github.com/weirsql/weir/internal/redissink"
	"github.com/weirsql/weir/internal/sink"
	"github.com/weirsql/weir/internal/stream"
)

// writer is what strings and lists share.
type writer struct {
	config
	client     *redisclient.Client
	key        *sink.Template
	expiration time.Duration
}

func (w *writer) Close() { w.client.Close() }

// change is what a row does to one key. It shares no memory with the batch.
type change struct {
	key, value string
	isDelete   bool
	row        *sink.Row
}

// changes refuses the rows that it cannot read.
func (w *writer) changes(batch *sink.Batch) (all []change) {
	for row := range batch.Accepted {
		isDelete, err := w.isDelete(row)
		if err != nil {
			row.Refusal = err
			continue
		}
		if w.KeyPerColumn {
			for name, value := range rawjson.Members(row.JSON) {
				all = append(all, change{strings.Clone(name), textOf(value), isDelete, row})
			}
			continue
		}
		var key string
		key, row.Refusal = w.keyOf(row)
		if row.Refusal == nil {
			all = append(all, change{key, string(row.JSON), isDelete, row})
		}
	}
	return all
}

func textOf(value []byte) string {
	if value[0] == 'n' {
		return ""
	}
	return sink.Text(value)
}

func (w *writer) keyOf(row *sink.Row) (string, error) {
	if w.KeyField == "" {
		return w.key.Expand(row, sink.Unescaped)
	}
	value := row.Field(w.KeyField)
	if value == nil {
		return "", fmt.Errorf("the row has no value for the keyField %q", w.KeyField)
	}
	return sink.Text(value), nil
}

func (w *writer) isDelete(row *sink.Row) (bool, error) {
	if w.OpField == "" || row.IsDelete {
		return row.IsDelete, nil
	}
	value := row.Field(w.OpField)
	if value == nil {
		return false, nil
	}
	op := sink.Text(value)
	if !slices.Contains([]string{"insert", "update", "upsert", "delete"}, op) {
		return false, fmt.Errorf("%s is %.40q, and must be insert, update, upsert or delete", w.OpField, op)
	}
	return op == "delete", nil
}

// values writes strings. To repeat a batch leaves each key as it was.
type values struct{ writer }

func (w *values) Write(ctx context.Context, batch *sink.Batch) error {
	var commands []redissink.Command
	for _, c := range w.changes(batch) {
		args := []any{"set", c.key, c.value}
		if c.isDelete {
			args = []any{"del", c.key}
		} else if w.expiration > 0 {
			args = append(args, "px", w.expiration.Milliseconds())
		}
		commands = append(commands, redissink.Command{Args: args, Rows: []*sink.Row{c.row}})
	}
	return redissink.Pipeline(ctx, w.client, batch, commands)
}

// Follows implements [sink.Follower]. Strings can hold a table only if each row has a key of its own.
func (w *values) Follows(table *stream.LiveTable) (bool, error) {
	const otherwise = "or set followChanges to never to write each change with its _op"
	switch {
	case w.KeyField != "" && table.HasKey && slices.Equal(table.Key, []string{w.KeyField}):
		return true, nil
	case w.Key != "" && sink.HasPlaceForEachRow(table, w.key):
		return true, sink.CheckPlaceIsSteady(table, w.key)
	case w.KeyPerColumn && table.HasKey && len(table.Key) == 0: // a table of one row
		return true, nil
	case table.OnlyGrows:
		return false, nil
	case table.HasKey:
		return false, fmt.Errorf("its rows would share a key in Redis; put each column of its key %q in key, %s", table.Key, otherwise)
	}
	return false, errors.New("it has no key, so its rows would share one in Redis; select the columns that tell them apart, " + otherwise)
}
