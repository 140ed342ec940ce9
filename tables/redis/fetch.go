package redis

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	goredis "github.com/redis/go-redis/v9"

	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/redisclient"
	"github.com/weirsql/weir/internal/remote"
)

// reply is what Redis holds under one key, as JSON rows.
type reply struct {
	rows [][]byte
	err  error
	// unanswered is set if err is not about what the key holds.
	unanswered bool
}

func (s *source) Fetch(ctx context.Context, lookup *engine.Lookup, keys []string) ([]engine.Answer, error) {
	client := s.client.Acquire()
	defer s.client.Release()
	names := keys
	if s.fixed != "" {
		names = []string{s.fixed}
	}
	if s.key == "" {
		var err error
		names, err = namesInOn(lookup, keys)
		if err != nil {
			return nil, &remote.DataError{Err: err}
		}
	}
	replies, err := s.read(ctx, client, lookup, names)
	if err != nil {
		return nil, redisclient.Explain(client, err)
	}
	answers, size := make([]engine.Answer, len(keys)), int64(0)
	for i, r := range replies {
		for _, row := range r.rows {
			size += int64(len(row))
		}
		if size > s.maxBytes {
			return nil, remote.TooLarge(s.maxBytes)
		}
		if s.key == "" {
			withKeyColumn(lookup, keys[i], r.rows)
		}
		if r.err == nil {
			answers[i] = lookup.Match(keys[i:i+1], r.rows)[0]
			r.err = answers[i].Err()
		}
		switch {
		case r.unanswered:
			answers[i] = engine.Unanswered(fmt.Errorf("the key %.100q: %w", names[i], redisclient.Explain(client, r.err)))
		case r.err != nil:
			answers[i] = engine.Unanswered(&remote.DataError{Err: fmt.Errorf("the key %.100q: %w", names[i], r.err)})
		case len(r.rows) > 0:
			s.checkFields(lookup, names[i], r.rows[0])
		}
	}
	return answers, nil
}

// checkFields looks at the first row of each join. A field of ON that is only in the key would make every row "no match" in silence.
func (s *source) checkFields(lookup *engine.Lookup, key string, row []byte) {
	if _, checked := s.checked.LoadOrStore(lookup, true); checked {
		return
	}
	var fields map[string]json.RawMessage
	_ = json.Unmarshal(row, &fields) // the engine has read it
	if missing := slices.DeleteFunc(slices.Clone(lookup.Fields()), func(name string) bool { return fields[name] != nil }); len(missing) > 0 {
		s.warn(fmt.Sprintf("the row at the key %.100q has no %s, which the query reads as NULL. The key is not a column; where it alone decides, write ON 1 = 1", key, strings.Join(missing, ", ")))
	}
}

func (s *source) read(ctx context.Context, client goredis.UniversalClient, lookup *engine.Lookup, keys []string) ([]reply, error) {
	if _, isCluster := client.(*goredis.ClusterClient); s.dataType == typeString && !isCluster && len(keys) > 1 {
		if replies, err := readStrings(ctx, client, keys); replies != nil || err != nil {
			return replies, err
		}
	}
	pipeline, commands := client.Pipeline(), make([]goredis.Cmder, len(keys))
	for i, key := range keys {
		switch s.dataType {
		case typeString:
			commands[i] = pipeline.Get(ctx, key)
		case typeList:
			commands[i] = pipeline.LRange(ctx, key, 0, -1)
		default:
			commands[i] = pipeline.HGetAll(ctx, key)
		}
	}
	if err := exec(ctx, pipeline); err != nil {
		return nil, err
	}
	replies := make([]reply, len(keys))
	for i, command := range commands {
		replies[i] = replyOf(command, lookup)
	}
	return replies, nil
}

// exec returns an error unless the server has answered a command. The others then have errors of their own.
func exec(ctx context.Context, pipeline goredis.Pipeliner) error {
	commands, err := pipeline.Exec(ctx)
	// When a connection's AUTH or SELECT fails, the client leaves every command as it was, which would read as empty.
	ran := slices.ContainsFunc(commands, func(c goredis.Cmder) bool { return c.Err() != nil })
	answered := slices.ContainsFunc(commands, func(c goredis.Cmder) bool { return c.Err() == nil || errors.As(c.Err(), new(goredis.Error)) })
	if ran && answered {
		return nil
	}
	return err
}

// readStrings uses MGET, which takes a key of another type for a missing one. It returns nothing if there is such a key.
func readStrings(ctx context.Context, client goredis.UniversalClient, keys []string) ([]reply, error) {
	pipeline := client.Pipeline()
	values, existing := pipeline.MGet(ctx, keys...), pipeline.Exists(ctx, keys...)
	if err := exec(ctx, pipeline); err != nil {
		return nil, err
	}
	replies, found := make([]reply, len(keys)), int64(0)
	for i, value := range values.Val() {
		if text, isText := value.(string); isText && i < len(replies) {
			replies[i], found = stringRows(text), found+1
		}
	}
	if values.Err() != nil || existing.Err() != nil || found != existing.Val() {
		return nil, nil
	}
	return replies, nil
}

func replyOf(command goredis.Cmder, lookup *engine.Lookup) (r reply) {
	if err := command.Err(); errors.Is(err, goredis.Nil) {
		return r
	} else if err != nil {
		return reply{err: err, unanswered: !goredis.HasErrorPrefix(err, "WRONGTYPE")}
	}
	switch command := command.(type) {
	case *goredis.StringCmd:
		return stringRows(command.Val())
	case *goredis.StringSliceCmd:
		for _, element := range command.Val() {
			r.rows = append(r.rows, documentOf(element))
		}
	case *goredis.MapStringStringCmd:
		if len(command.Val()) > 0 {
			return hashRow(command.Val(), lookup)
		}
	}
	return r
}

// documentOf drops the byte-order mark of a file that was stored as it is.
func documentOf(text string) []byte { return []byte(strings.TrimPrefix(text, "\ufeff")) }

// stringRows takes an array as rows, as a node does a message.
func stringRows(text string) (r reply) {
	document := documentOf(text)
	elements, err := engine.SplitArray(document)
	switch {
	case err != nil:
		return reply{err: fmt.Errorf("the value cannot be read: %w", err)}
	case elements == nil:
		return reply{rows: [][]byte{document}}
	}
	for row := range elements {
		r.rows = append(r.rows, row.JSON)
	}
	return r
}

func hashRow(fields map[string]string, lookup *engine.Lookup) reply {
	maps.DeleteFunc(fields, func(name, _ string) bool { return !lookup.Reads(name) })
	for name, text := range fields {
		if !utf8.ValidString(name) || !utf8.ValidString(text) {
			return reply{err: fmt.Errorf("the field %.100q is not UTF-8", name)}
		}
	}
	row, err := json.Marshal(fields)
	return reply{rows: [][]byte{row}, err: err}
}
