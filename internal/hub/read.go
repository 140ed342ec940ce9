package hub

import (
	"bytes"
	"context"
	"errors"
	"io"

	"golang.org/x/sync/semaphore"

	"github.com/weirsql/weir/engine"
)

// smallBytes is the size up to which a message is read at once.
const smallBytes = 16 << 10

// room bounds the larger messages that the clients of all listeners have under way.
var room = semaphore.NewWeighted(2 * engine.MaxMessageBytes)

// ErrTooLarge is the error of [Read] for a message over its limit.
var ErrTooLarge = errors.New("the message is too large")

// Read reads a client's message of at most limit bytes, and one byte more if it is too large. A large one first
// waits for room, until ctx ends. Call release, also after an error, once the message is in its queues or is given up.
func Read(ctx context.Context, from io.Reader, limit int64) (data []byte, release func(), err error) {
	release = func() {}
	data, err = io.ReadAll(io.LimitReader(from, min(limit, smallBytes)+1))
	if err == nil && len(data) > smallBytes && limit > smallBytes {
		if room.Acquire(ctx, limit) != nil {
			return nil, release, ErrBusy
		}
		data, err = io.ReadAll(io.LimitReader(io.MultiReader(bytes.NewReader(data), from), limit+1))
		held := min(limit, int64(len(data)))
		room.Release(limit - held)
		release = func() { room.Release(held) }
	}
	if err == nil && int64(len(data)) > limit {
		err = ErrTooLarge
	}
	return data, release, err
}
