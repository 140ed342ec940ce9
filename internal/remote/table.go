package remote

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weirsql/weir/engine"
)

// Settings are a table's own. A CacheTTL of 0 is no cache.
type Settings struct {
	Timeout, CacheTTL time.Duration
	CacheBytes        int64
	// RefetchMisses keeps an answer that has no rows out of the cache.
	RefetchMisses bool
}

// Table answers the lookups of one table. It is safe for concurrent use.
type Table struct {
	source   Source
	settings Settings
	caches   sync.Map // of *engine.Lookup to *cache
	// slots holds a token for each fetch that is being waited for.
	slots    chan struct{}
	timeouts atomic.Int64
	timedOut error
}

// NewTable acquires nothing.
func NewTable(source Source, settings Settings) *Table {
	return &Table{
		source: source, settings: settings, slots: make(chan struct{}, Connections),
		timedOut: fmt.Errorf("the server has not answered within the timeout of %v", settings.Timeout),
	}
}

// Close is the source's.
func (t *Table) Close() { t.source.Close() }

// Answer gives each key an answer, from the cache or from one fetch.
func (t *Table) Answer(lookup *engine.Lookup, keys []string) []engine.Answer {
	answers, cache := make([]engine.Answer, len(keys)), t.cacheOf(lookup)
	if len(cache.fill(keys, answers)) == 0 {
		return answers
	}
	// The wait for a slot is no fault of the server's, so it does not count towards the timeout.
	timeouts := t.timeouts.Load()
	t.slots <- struct{}{}
	defer func() { <-t.slots }()
	missing := cache.fill(keys, answers) // the messages before this one often wanted the same keys
	if len(missing) == 0 {
		return answers
	}
	fetched, err := []engine.Answer(nil), t.timedOut
	if t.timeouts.Load() == timeouts { // or else each in line would wait out a timeout of its own
		began := time.Now()
		fetched, err = t.fetch(lookup, missing)
		cache.add(missing, fetched, began)
	}
	unanswered := engine.Unanswered(err)
	for i := range answers {
		switch {
		case answers[i].Known():
		case err != nil:
			answers[i] = unanswered
		default:
			answers[i], fetched = fetched[0], fetched[1:]
		}
	}
	return answers
}

func (t *Table) cacheOf(lookup *engine.Lookup) *cache {
	if t.settings.CacheTTL == 0 {
		return nil
	}
	found, ok := t.caches.Load(lookup)
	if !ok {
		fresh := newCache(t.settings.CacheTTL, t.settings.CacheBytes)
		fresh.refetchesMisses = t.settings.RefetchMisses
		found, _ = t.caches.LoadOrStore(lookup, fresh)
	}
	return found.(*cache)
}

// fetch has a goroutine of its own, because drivers can overrun their context while they dial or cancel.
func (t *Table) fetch(lookup *engine.Lookup, keys []string) ([]engine.Answer, error) {
	ctx, cancel := context.WithTimeout(context.Background(), t.settings.Timeout)
	defer cancel()
	type outcome struct {
		answers []engine.Answer
		err     error
	}
	done := make(chan outcome, 1)
	go func() {
		defer func() {
			if cause := recover(); cause != nil {
				done <- outcome{err: fmt.Errorf("the driver panicked: %v", cause)}
			}
		}()
		answers, err := t.source.Fetch(ctx, lookup, keys)
		done <- outcome{answers, err}
	}()
	select {
	case o := <-done:
		if !errors.Is(o.err, context.DeadlineExceeded) && !errors.Is(o.err, os.ErrDeadlineExceeded) {
			return o.answers, o.err
		}
	case <-ctx.Done():
	}
	t.timeouts.Add(1)
	return nil, t.timedOut
}
