package streammqtt

import (
	"slices"

	"github.com/weirsql/weir/internal/stream"
)

// The cache of topics is full at either of these.
const (
	mostCachedTopics = 16 << 10
	mostCachedBytes  = 1 << 20
)

// topicKey is the hash of a topic's name. It is stored.
type topicKey uint64

type cachedTopic struct {
	name string
	key  topicKey
	// routed is set if a filter matches. A session can still hold messages for one that has been removed.
	routed bool
}

// topicCache spares a publish the allocation of its topic's name.
type topicCache struct {
	filters []string
	byName  map[string]*cachedTopic
	bytes   int
}

func newTopicCache(filters []string) topicCache {
	return topicCache{filters: filters, byName: map[string]*cachedTopic{}}
}

func (c *topicCache) find(name []byte) cachedTopic {
	if cached := c.byName[string(name)]; cached != nil {
		return *cached
	}
	t := cachedTopic{name: string(name)}
	t.key = topicKey(stream.StepOf(t.name))
	t.routed = slices.ContainsFunc(c.filters, func(filter string) bool { return matches(filter, t.name) })
	if len(c.byName) < mostCachedTopics && c.bytes < mostCachedBytes {
		kept := t // or t would be on the heap even when the cache is full
		c.byName[t.name] = &kept
		c.bytes += len(name)
	}
	return t
}
