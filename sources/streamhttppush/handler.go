package streamhttppush

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/weirsql/weir/internal/hub"
	"github.com/weirsql/weir/internal/listen"
)

const (
	// patience is how long a request waits for room, and then for a chain to begin on it.
	patience = 25 * time.Second
	// halfClosed is how long it goes on waiting once its client has stopped sending, or has gone.
	halfClosed = time.Second
)

// handler serves one method and path, for all the endpoints that read it.
type handler struct {
	hub      *hub.Hub
	path     string
	pattern  listen.Path
	maxBytes int64
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	err := h.deliver(r)
	// The chain may have taken longer than the listener allows. An error means that the client has gone.
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(listen.Timeout))
	switch {
	case err == nil:
		_, _ = io.WriteString(w, "ok") // likewise
	case errors.Is(err, hub.ErrTooLarge):
		w.Header().Set("Connection", "close")
		http.Error(w, fmt.Sprintf("the body is larger than the limit of %d bytes", h.maxBytes), http.StatusRequestEntityTooLarge)
	case errors.Is(err, hub.ErrBusy), errors.Is(err, hub.ErrStopped), errors.Is(err, context.Canceled):
		w.Header().Set("Retry-After", "1")
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
	default:
		http.Error(w, "the body did not come whole", http.StatusBadRequest)
	}
}

func (h *handler) deliver(r *http.Request) error {
	limit := h.maxBytes
	if r.ContentLength > limit {
		return hub.ErrTooLarge
	}
	if r.ContentLength >= 0 {
		limit = r.ContentLength
	}
	ctx, cancel := context.WithTimeout(r.Context(), patience)
	defer cancel()
	body, release, err := hub.Read(ctx, r.Body, limit)
	defer release()
	if err != nil {
		return err
	}
	// The request's context also ends for a client that has shut only its sending side, and still awaits the answer.
	waiting, stop := context.WithCancel(context.Background())
	defer stop()
	defer context.AfterFunc(r.Context(), func() { time.AfterFunc(halfClosed, stop) })()
	m := hub.Message{Path: h.path, Type: r.URL.Path, Data: body, Metadata: h.pattern.Parameters(r), ID: idOf(r, body)}
	return h.hub.Deliver(waiting, m, patience)
}

// idOf returns zero for a request with no Idempotency-Key. The path and the body are
// part of the ID, so that clients which happen to choose one key lose nothing by it.
func idOf(r *http.Request, body []byte) hub.ID {
	key := r.Header.Get("Idempotency-Key")
	if key == "" {
		return hub.ID{}
	}
	hash := sha256.New()
	_, _ = fmt.Fprintf(hash, "%q%q", key, r.URL.Path) // a hash cannot fail
	_, _ = hash.Write(body)
	return hub.ID(hash.Sum(nil))
}
