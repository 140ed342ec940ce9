// Package connect is what the clients of outside servers share.
package connect

import (
	"io"
	"sync"
)

// OnDemand opens a client at its first use, because a node's Init must acquire nothing.
// It still serves after Close, since RuleGo destroys nodes that messages have yet to reach.
type OnDemand[T io.Closer] struct {
	// Open must not wait for a server.
	Open func() T

	mu           sync.Mutex
	client       T
	users        int
	open, closed bool
}

// Acquire returns the client, which stays open until Release.
func (d *OnDemand[T]) Acquire() T {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.users++
	if !d.open {
		d.client, d.open = d.Open(), true
	}
	return d.client
}

// Release ends one use.
func (d *OnDemand[T]) Release() { d.settle(func() { d.users-- }) }

// Close closes the client whenever nobody is using it.
func (d *OnDemand[T]) Close() { d.settle(func() { d.closed = true }) }

func (d *OnDemand[T]) settle(change func()) {
	d.mu.Lock()
	change()
	client, idle := d.client, d.open && d.closed && d.users == 0
	if idle {
		d.client, d.open = *new(T), false
	}
	d.mu.Unlock()
	if idle {
		_ = client.Close() // nothing waits to be written
	}
}
