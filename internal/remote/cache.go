package remote

import (
	"math"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/weirsql/weir/engine"
)

// cache holds the answers that were used most recently, for a time. A nil cache holds none.
type cache struct {
	ttl             time.Duration
	capacity        int64
	since           time.Time
	refetchesMisses bool

	mu      sync.Mutex
	entries *simplelru.LRU[string, cached]
	room    int64
}

type cached struct {
	answer engine.Answer
	// age is that of the cache when the answer was asked for.
	age time.Duration
}

func sizeOf(key string, answer engine.Answer) int64 {
	const entryBytes = 144 // in the list and in the map
	return int64(entryBytes + len(key) + answer.Size())
}

func newCache(ttl time.Duration, bytes int64) *cache {
	c := &cache{ttl: ttl, capacity: bytes, since: time.Now(), room: bytes}
	// Bytes bound it, and only a size below 1 is an error.
	c.entries, _ = simplelru.NewLRU(math.MaxInt32, func(key string, gone cached) { c.room += sizeOf(key, gone.answer) })
	return c
}

// fill puts in the answers that it has, and returns the keys that are still without one.
func (c *cache) fill(keys []string, answers []engine.Answer) (missing []string) {
	if c == nil {
		return keys
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	age := time.Since(c.since)
	for i, key := range keys {
		if answers[i].Known() {
			continue
		}
		if entry, found := c.entries.Get(key); found && age-entry.age < c.ttl {
			answers[i] = entry.answer
		} else {
			missing = append(missing, key)
		}
	}
	return missing
}

// add never keeps a failure.
func (c *cache) add(keys []string, answers []engine.Answer, asked time.Time) {
	if c == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for i, answer := range answers {
		c.entries.Remove(keys[i])
		size := sizeOf(keys[i], answer)
		if !answer.Known() || size > c.capacity || c.refetchesMisses && answer.IsEmpty() {
			continue
		}
		for c.room < size {
			c.entries.RemoveOldest()
		}
		c.room -= size
		c.entries.Add(strings.Clone(keys[i]), cached{answer, asked.Sub(c.since)})
	}
}
