// Package redis lets Weir's nodes join tables that are looked up in Redis, with "source": "redis":
//
//	import _ "github.com/weirsql/weir/tables/redis"
package redis

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/weirsql/weir/internal/redisclient"
	"github.com/weirsql/weir/internal/remote"
)

func init() {
	remote.Kinds["redis"] = remote.Kind{Keys: append([]string{"url", "urls", "type", "key"}, remote.TLSKeys...), New: newSource}
}

// The values of "type".
const (
	typeString = "string"
	typeList   = "list"
	typeHash   = "hash"
)

type source struct {
	client   *redisclient.Client
	dataType string
	// key is the SQL that gives a row's key. If fixed is set, that is the key, whatever the SQL gives.
	// With neither, it is the value in ON.
	key, fixed string
	maxBytes   int64
	warn       func(text string)
	checked    sync.Map // of *engine.Lookup
}

func newSource(entry *remote.Entry) (_ remote.Source, err error) {
	s := &source{dataType: cmp.Or(strings.ToLower(entry.Text("type")), typeString), maxBytes: entry.MaxBytes, warn: entry.Warn}
	server := redisclient.Config{
		URL: entry.Value("url"), URLs: entry.Value("urls"), TLS: entry.TLS(), Resolve: entry.Resolve,
		Connections: remote.Connections, Timeout: entry.Timeout,
	}
	if entry.Err() != nil {
		return nil, entry.Err()
	}
	if s.dataType != typeString && s.dataType != typeList && s.dataType != typeHash {
		return nil, fmt.Errorf("type is %q, and must be %s, %s or %s", s.dataType, typeString, typeList, typeHash)
	}
	s.key, s.fixed, err = readKey(entry.Value("key"))
	if err != nil {
		return nil, err
	}
	s.client, err = redisclient.New(server)
	return s, err
}

func readKey(given any) (sql, fixed string, _ error) {
	values, _ := given.(map[string]any)
	key := remote.Entry{Values: values}
	switch kind, expr, value := key.Text("type"), key.Text("expr"), key.Text("value"); {
	case key.Err() != nil:
		return "", "", fmt.Errorf("key: %w", key.Err())
	case kind == "expr" && strings.TrimSpace(expr) != "" && value == "":
		return expr, "", nil
	case kind == "on" && value+expr == "":
		return "", "", nil
	case kind == "value" && value != "" && expr == "":
		return "'value'", value, nil // so the key's text never passes through SQL
	}
	return "", "", errors.New(`key must be {"type": "expr", "expr": "concat('dev:', id)"}, {"type": "value", "value": "devices"} or {"type": "on"}`)
}

func (s *source) Key() string { return s.key }
func (s *source) Close()      { s.client.Close() }
