// Package source makes a RuleGo endpoint of anything that can connect, read a batch and commit it.
// The endpoint keeps the order, waits for the chain, sends again what it refuses for now,
// reconnects with backoff, and stays connected through a reload of its chain.
package source

import (
	"context"
	"errors"

	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/stream"
)

// Kind describes one type of endpoint, whose configuration is the struct C. The tags of C give
// its keys and its form, as for a node. Every kind also has the keys arrays, messageType, maxReconnectInterval and durability.
type Kind[C any] struct {
	Type, Label, Desc string
	// Defaults returns the configuration in which no key is given.
	Defaults func() C
	// Prepare checks a configuration. It must acquire nothing and reach no server: weir check
	// calls it, and nothing releases its result.
	Prepare func(config C, host *Host) (Source, error)

	// PathLabel and PathDesc describe a router's from.path. With no label, the path is not used. With one, it is required.
	PathLabel, PathDesc string
	// CheckPath, if set, refuses a from.path at load.
	CheckPath func(path string) error
	// Matches, if set, chooses the routers of a message that has no Path. Otherwise it goes to all of them.
	Matches func(path, topic string) bool

	// Drains makes a stop go on reading, with a context that is done, until Read returns an error.
	// It is for a source that holds messages which nobody would send again.
	Drains bool
	// Queues is for a source whose server keeps messages for it, and does not say when it has sent the last of those. See also [Lagger].
	Queues bool
}

// Source is a checked configuration. It outlives its connections, so it can remember where they got to.
type Source interface {
	// Connect is given the routers' distinct paths, sorted. It is called again, with backoff, after any error.
	// ctx is done when the connection is to end, but what was read is still committed after that.
	Connect(ctx context.Context, paths []string) (Conn, error)
}

// Holder is a Source that holds something from one connection to the next, such as its place at a listener.
type Holder interface {
	// Release is called when the endpoint stops or has no routers left, after the context of any Connect is done.
	// isReplaced is set if a reload of its chain is the cause, so that an endpoint with its id may follow at once.
	Release(isReplaced bool)
}

// Conn is one connection. Its methods are called one at a time. An error ends it, and goes in the log, so it must hold no secret.
type Conn interface {
	// Read waits for a message, then adds those that are at hand until the batch is full. It returns soon after
	// ctx is done. Messages that were added are delivered and committed even if there is an error too.
	Read(ctx context.Context, batch *Batch) error
	// Commit says that the chain has taken the first n messages of the last batch. That is all of them, unless the connection is to be closed next.
	Commit(ctx context.Context, n int) error
	Close() error
}

// Replier is a Conn that can send what a router's to.processors answer. Reply is called concurrently, also with Close.
type Replier interface {
	// Reply finds a setting of the answer, such as responseTopic, with setting.
	Reply(body []byte, setting func(key string) string) error
}

// SessionEnder is a Source whose server keeps messages for it while it is away.
type SessionEnder interface {
	// EndSession has the server drop those, and keep no more. It is called after the last connection, if the host has asked for that.
	EndSession(ctx context.Context) error
}

// ErrFinished is the error of Read, or of Connect, for a source that has nothing more to give.
var ErrFinished = errors.New("the source has nothing more to give")

// MaxMessageBytes is the size above which a message leaves by Failure.
const MaxMessageBytes = engine.MaxMessageBytes

// Message is one that was read.
type Message struct {
	// Type is the message's in the chain. By default it is the Topic, as with RuleGo's MQTT endpoint.
	Type string
	// Topic, unless empty, goes in the metadata as topic.
	Topic string
	// HidesTopic keeps it out of the metadata, so that it only chooses the routers.
	HidesTopic bool
	// Data must stay as it is until the next Read. The chain gets a copy.
	Data []byte
	// DataType is JSON by default, whatever Data holds.
	DataType types.DataType
	// Metadata is only read, so messages can share one.
	Metadata map[string]string

	// Path, if set, sends the message to the routers with just that from.path.
	Path string
	// Rejected, if set, sends the message down the Failure relation of the router's first node, which does not run. See [TooLarge] and [Malformed].
	Rejected *engine.Rejection

	// Position lets the SQL nodes tell a message that they have had. It must be the same whenever the message is
	// read again, as those from [Position.At] are. Leave it zero for a message that never is, and leave its Run zero.
	Position stream.Position
	// Lineage is for a message that comes over a topic.
	Lineage any
	// MayRepeat marks a message that was sent before. It is not needed with [OpenPosition], which knows.
	MayRepeat bool
	// Skipped marks a message that the chain is known to have taken. It is only counted and committed.
	Skipped bool
}

// entry is a message in a batch.
type entry struct {
	stream.Message
	path               string
	rejected           *engine.Rejection
	mayRepeat, skipped bool
	hidesTopic         bool
}
