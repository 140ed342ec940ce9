package redis

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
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
}

func (s *source) Fetch(ctx context.Context, lookup *engine.Lookup, keys []string) ([]engine.Answer, error) {
	client := s.client.Acquire()
	defer s.client.Release()
	names := keys
	if s.fixed != "" {
		names = []string{s.fixed}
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
		if r.err == nil {
			answers[i] = lookup.Match(keys[i:i+1], r.rows)[0]
			r.err = answers[i].Err()
		}
		if r.err != nil {
			answers[i] = engine.Unanswered(fmt.Errorf("the key %.100q: %w", names[i], redisclient.Explain(client, r.err)))
		}
	}
	return answers, nil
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
		return reply{err: err}
	}
	switch command := command.(type) {
	case *goredis.StringCmd:
		return stringRows(command.Val())
	case *goredis.StringSliceCmd:
		for _, element := range command.Val() {
			r.rows = append(r.rows, []byte(element))
		}
	case *goredis.MapStringStringCmd:
		if len(command.Val()) > 0 {
			return hashRow(command.Val(), lookup)
		}
	}
	return r
}

// stringRows takes an array as rows, as a node does a message.
func stringRows(text string) (r reply) {
	document := []byte(text)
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
	return reply{[][]byte{row}, err}
}
