// Package naming tells which of a query's streams a message belongs to.
package naming

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir/internal/rulehost"
	"github.com/weirsql/weir/internal/stream"
)

// Config is what a node's configuration and query say about streams.
type Config struct {
	StreamKey string
	Rules     map[string]map[string]any
	// Streams are the query's, and Tables those that upsert a table.
	Streams, Tables []string
}

// Namer names the stream of each message. It is safe for concurrent use.
type Namer struct {
	known []string
	// rest, if any, is the stream that takes the messages which name no other.
	rest string
	// leftToEngine is set when there is nothing to choose, or each row names its own stream.
	leftToEngine bool
	key          *Template
	rules        []rule
}

// New checks that a message can be named as each of the streams.
func New(config Config, warn func(text string)) (n *Namer, err error) {
	n = &Namer{known: slices.Concat(config.Streams, config.Tables)}
	if len(config.Streams) == 1 && !hasRule(config, config.Streams[0]) {
		n.rest = config.Streams[0]
	}
	_, byField := Field(config.StreamKey)
	switch {
	case config.StreamKey != "" && len(config.Rules) > 0:
		return nil, errors.New("streamKey and streams both name a message's stream: give only one")
	case len(config.Rules) > 0:
		n.rules, err = n.parseRules(config.Rules, warn)
	case config.StreamKey != "" && !byField:
		n.key, err = ParseTemplate("streamKey", config.StreamKey)
	}
	n.leftToEngine = byField || n.rest != "" && len(n.known) == 1
	return n, err
}

func hasRule(config Config, stream string) bool {
	_, listed := config.Rules[stream]
	return listed
}

// Chooses is false if Name gives every message the stream "".
func (n *Namer) Chooses() bool { return !n.leftToEngine }

// Name returns the Stream of a message's rows, or says why it belongs to none. sender is the id of the
// node that sent it, if one did. scope gives a context for a streamKey that has an expression.
func (n *Namer) Name(m *stream.Message, sender string, scope func() types.RuleContext) (string, error) {
	switch {
	case n.leftToEngine:
		return "", nil
	case n.key != nil:
		return n.byKey(m, scope)
	}
	topic, _ := m.Meta(stream.KeyTopic)
	from := origin{msgType: m.Type, topic: topic, node: sender}
	if n.rules != nil {
		if at := slices.IndexFunc(n.rules, from.meets); at >= 0 {
			return n.rules[at].stream, nil
		}
		if n.rest == "" {
			return "", n.unknown("a message with %s matches no entry of streams", from)
		}
		return n.rest, nil
	}
	for _, name := range [...]string{from.msgType, from.node, n.rest} {
		if slices.Contains(n.known, name) {
			return name, nil
		}
	}
	return "", n.unknown("a message with %s names no stream by its type or upstream node, and neither streamKey nor streams is set", from)
}

func (n *Namer) byKey(m *stream.Message, scope func() types.RuleContext) (name string, err error) {
	if n.key.evaluates {
		name, err = n.key.Expand(scope(), rulehost.RuleMsg(m))
	} else {
		name = n.key.expandMetadata(m)
	}
	switch {
	case err == nil && slices.Contains(n.known, name):
		return name, nil
	case n.rest != "":
		return n.rest, nil
	case err != nil:
		return "", n.unknown("streamKey %s cannot name the message: %v", n.key.text, err)
	}
	return "", n.unknown("streamKey %s names the message %.100q, which is no stream", n.key.text, name)
}

func (n *Namer) unknown(format string, args ...any) error {
	return fmt.Errorf("%s; the streams are %s", fmt.Sprintf(format, args...), strings.Join(n.known, ", "))
}

// origin is what tells where a message came from.
type origin struct{ msgType, topic, node string }

func (o origin) String() string {
	node := "no upstream node"
	if o.node != "" {
		node = fmt.Sprintf("upstream node %q", o.node)
	}
	return fmt.Sprintf("type %.100q, topic %.100q and %s", o.msgType, o.topic, node)
}
