// Package remote is what lies between a node and the server of a table that is looked up: a cache, a timeout, and a bound on the calls under way.
package remote

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/connect"
	"github.com/weirsql/weir/internal/form"
)

// Source is one table's way to its server. It connects at its first Fetch, and no error of its shows a secret.
type Source interface {
	// Key is the key of [engine.WithRemoteTable].
	Key() string
	// Fetch returns an answer for each key, or an error for them all. At most Connections calls are waited for at once.
	Fetch(ctx context.Context, lookup *engine.Lookup, keys []string) ([]engine.Answer, error)
	// Close lets go of the connections. A later Fetch makes one for itself.
	Close()
}

// Connections is the most that a table opens to one server.
const Connections = 4

// Kind is a value of "source".
type Kind struct {
	// Keys are those that it reads from an entry, beside the ones that all remote tables have.
	Keys []string
	// Fields returns their form, if the node does not know that itself.
	Fields func() []form.Field
	// New checks an entry. It must acquire nothing.
	New func(*Entry) (Source, error)
}

// Kinds is filled by the init functions of the packages under tables.
var Kinds = map[string]Kind{}

// LeftOut has the cause for each kind that a build tag has left out.
var LeftOut = map[string]error{}

// Entry is a table's entry in a node's configuration.
type Entry struct {
	Values  map[string]any
	Resolve connect.Resolver
	Timeout time.Duration
	// MaxBytes bounds the rows of one Fetch.
	MaxBytes int64
	// Warn logs a line that names the table, at any time.
	Warn func(text string)

	err error
}

// Value returns that of a key, which may be in any letter case, as RuleGo's own may.
func (e *Entry) Value(key string) any {
	if value, found := e.Values[key]; found {
		return value
	}
	for name, value := range e.Values {
		if strings.EqualFold(name, key) {
			return value
		}
	}
	return nil
}

// Text returns the value of a key, or "" if it has none. A value that is not text sets Err.
func (e *Entry) Text(key string) string {
	text, isText := e.Value(key).(string)
	if !isText && e.Value(key) != nil {
		e.err = fmt.Errorf("%s must be text", key)
	}
	return text
}

// TLS returns the values of TLSKeys.
func (e *Entry) TLS() connect.TLSFiles {
	return connect.TLSFiles{CAFile: e.Text("caFile"), CertFile: e.Text("certFile"), CertKeyFile: e.Text("certKeyFile")}
}

// TLSKeys are those that Entry.TLS reads.
var TLSKeys = []string{"caFile", "certFile", "certKeyFile"}

// Err never quotes a value, which may be a secret.
func (e *Entry) Err() error { return e.err }

// DataError is a fault in the rows that were asked for. Unlike one of the server, it does not pass with time.
type DataError struct {
	Err error
	// OfAllKeys is set if it failed a whole Fetch, so that fewer keys may succeed.
	OfAllKeys bool
}

func (e *DataError) Error() string { return e.Err.Error() }
func (e *DataError) Unwrap() error { return e.Err }

// TooLarge returns the error of a Fetch that has passed MaxBytes.
func TooLarge(limit int64) error {
	return &DataError{fmt.Errorf("the rows for one message are larger than maxBytes, which is %d", limit), true}
}
