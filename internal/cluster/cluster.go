// Package cluster runs a split query on the members of a Kafka consumer group. It knows nothing of RuleGo.
//
// The group deals out the key groups, and each runs as a task with a transactional id of its own. One transaction
// holds a task's offsets, its changes of state, the rows that it sends to other key groups and its results.
// A task first takes its id, which fences any former owner, and only then reads its state. After any doubt it starts again so.
package cluster

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/sleep"
	"github.com/weirsql/weir/internal/stream"
)

// format is the version of all that is stored: the definition, the state and the exchange.
const format = 1

const (
	// patience bounds a request.
	patience = 5 * time.Second
	// MostKeyGroups bounds their number, since each sends its progress to all the others.
	MostKeyGroups = 256
)

// Config says which cluster a member joins.
type Config struct {
	// Name is that of the consumer group, and begins those of its topics and transactional ids. See [Name].
	Name string
	// Access has the options by which a client reaches the brokers.
	Access []kgo.Opt
	// Topics are the input, sorted.
	Topics []string
	// KeyGroups and FromLatest count only for the member that makes the cluster. No KeyGroups is one for each partition.
	KeyGroups      int
	FromLatest     bool
	SessionTimeout time.Duration

	// Messages appends a message for each record.
	Messages func(messages []stream.Message, records []*kgo.Record) []stream.Message
	// Note logs an event that can come often.
	Note func(name string, cause error)
}

// Node is a SQL node in its chain, as one load of that has it. It is safe for concurrent use.
type Node interface {
	Split() *engine.Split
	// Folder is where copies of the state may be kept, or "".
	Folder() string
	NewShare() *stream.Share
	// Inputs gives a share the messages of a topic, as they come to the node. It appends to inputs.
	Inputs(inputs []stream.Input, messages []stream.Message, share *stream.Share) []stream.Input
	Branches() []stream.Branch
	// Render returns the records of a branch that is in the transaction.
	Render(to stream.Branch, messages []stream.Message) ([]stream.Record, error)
	// Deliver gives any other branch the first of the messages, at least one unless it fails.
	Deliver(to stream.Branch, messages []stream.Message, abandoned <-chan struct{}) (taken int, err error)
	// Bury keeps a message that a branch will never take.
	Bury(to stream.Branch, message *stream.Message, cause error) error
}

// Name returns the [Config.Name] of a node in a cluster. version is empty unless the node has been reset.
func Name(cluster, nodeID, version string) string {
	var name strings.Builder
	name.WriteString("weir." + cluster + ".")
	for _, c := range []byte(nodeID) {
		if c == '-' || c == '_' || '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z' {
			name.WriteByte(c)
		} else {
			fmt.Fprintf(&name, "-%02X", c)
		}
	}
	if version != "" {
		name.WriteString(".v" + version)
	}
	return name.String()
}

func (c *Config) definitionTopic() string { return c.Name + ".definition" }
func (c *Config) stateTopic() string      { return c.Name + ".state" }
func (c *Config) exchangeTopic() string   { return c.Name + ".exchange" }

// isOwn reports whether a topic is one that only the cluster's key groups write to.
func (c *Config) isOwn(topic string) bool {
	return topic == c.stateTopic() || topic == c.exchangeTopic()
}

// partitionID numbers a partition of the input. The numbers are stored.
type partitionID = uint64

func (c *Config) idOf(topic string, partition int32) partitionID {
	return uint64(partition)*uint64(len(c.Topics)) + uint64(slices.Index(c.Topics, topic))
}

func (c *Config) partitionOf(id partitionID) (topic string, partition int32) {
	count := uint64(len(c.Topics))
	return c.Topics[id%count], int32(id / count)
}

// pause reports whether the time passed before ctx was done.
func pause(ctx context.Context, wait time.Duration) bool { return sleep.For(ctx, wait) == nil }

// signal wakes whoever waits on a channel with room for one.
func signal(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}
