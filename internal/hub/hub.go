// Package hub lets the endpoints and sinks of a process share one peer: a path that they serve, or a connection that they make.
// Each endpoint has a [Queue], and gets every message of the hubs that it has joined.
package hub

import (
	"crypto/sha256"
	"encoding/json"
	"sync"
	"time"
)

// reloadGap is how long a user's place is kept for the successor that a reload gives it.
const reloadGap = 2 * time.Second

// Peer is what a hub shares.
type Peer interface {
	// Close is called when the last user has gone. It must not wait, nor call this package.
	Close()
}

// Spec says which hub is wanted.
type Spec struct {
	Key Key
	// Open is called for the hub's first user. It must not wait, nor call this package.
	Open func(*Hub) (Peer, error)
}

// Key is the same for the users that can share a peer.
type Key [sha256.Size]byte

// KeyOf returns the key for a kind of peer and all the settings that it depends on.
func KeyOf(kind string, settings ...any) Key {
	text, _ := json.Marshal(append(settings, kind)) // settings come from JSON
	return sha256.Sum256(text)
}

// Hub is a peer and its users.
type Hub struct {
	Peer Peer

	key    Key
	users  int
	queues []*Queue
}

var (
	// mu guards all hubs and queues, so that a message enters its queues at once and in one order.
	mu   sync.Mutex
	hubs = map[Key]*Hub{}
	// reservations has, for each, the function that gives the place up.
	reservations = map[*reservation]func(){}
)

// Name is an endpoint's, which its successor has too.
type Name struct{ Chain, Endpoint string }

// reservation is the place of a user that has left, which is kept for the successor that a reload may give it.
type reservation struct {
	// name and queue are set for an endpoint.
	name  Name
	queue *Queue
}

// Acquire returns a hub for a user that reads nothing from it.
func Acquire(spec Spec) (*Hub, error) {
	mu.Lock()
	defer mu.Unlock()
	return acquire(spec)
}

func acquire(spec Spec) (*Hub, error) {
	h := hubs[spec.Key]
	if h == nil {
		h = &Hub{key: spec.Key}
		peer, err := spec.Open(h)
		if err != nil && cancelSinkReservations() { // one may have held the path, with its former settings
			peer, err = spec.Open(h)
		}
		if err != nil {
			return nil, err
		}
		h.Peer, hubs[spec.Key] = peer, h
		for _, c := range changes {
			c.opened = append(c.opened, h)
		}
	}
	h.users++
	return h, nil
}

// Release ends the use that Acquire began.
func (h *Hub) Release() {
	mu.Lock()
	defer mu.Unlock()
	h.release()
}

// ReleaseSoon is Release for a user that a reload may be about to replace. The peer stays open for a moment.
func (h *Hub) ReleaseSoon() {
	mu.Lock()
	defer mu.Unlock()
	reserve(new(reservation), h.release)
}

func (h *Hub) release() {
	h.users--
	if h.users == 0 {
		delete(hubs, h.key)
		h.Peer.Close()
	}
}

func reserve(r *reservation, release func()) {
	reservations[r] = release
	time.AfterFunc(reloadGap, func() {
		mu.Lock()
		defer mu.Unlock()
		cancelReservation(r)
	})
}

func cancelReservation(r *reservation) {
	if release, isKept := reservations[r]; isKept {
		delete(reservations, r)
		release()
	}
}

// cancelSinkReservations gives up the places that are kept for users with no queue, and reports whether there were any.
func cancelSinkReservations() (found bool) {
	for r := range reservations {
		if r.queue == nil {
			cancelReservation(r)
			found = true
		}
	}
	return found
}
