package ruletest

import (
	"net/http"
	"strings"
	"sync"
	"time"
)

// patience is how long a result waits for a client, which is then dropped.
const patience = 5 * time.Second

// events sends each result to every client. A slow client slows the test.
type events struct {
	ended chan struct{}

	mu sync.Mutex
	// clients has, for each, the channel that ends its request.
	clients map[http.ResponseWriter]chan struct{}
}

func newEvents() *events {
	return &events{ended: make(chan struct{}), clients: map[http.ResponseWriter]chan struct{}{}}
}

func (e *events) close() { close(e.ended) }

// lineBreaks continues an event on the next line, so that a result cannot end it or forge another.
var lineBreaks = strings.NewReplacer("\r\n", "\ndata: ", "\n", "\ndata: ", "\r", "\ndata: ")

func (e *events) publish(body []byte) {
	event := "data: " + lineBreaks.Replace(string(body)) + "\n\n"
	e.mu.Lock()
	defer e.mu.Unlock()
	select {
	case <-e.ended:
		return
	default:
	}
	for client, dropped := range e.clients {
		if send(client, event) != nil {
			delete(e.clients, client)
			close(dropped)
		}
	}
}

func send(client http.ResponseWriter, text string) error {
	controller := http.NewResponseController(client)
	if err := controller.SetWriteDeadline(time.Now().Add(patience)); err != nil {
		return err
	}
	if _, err := client.Write([]byte(text)); err != nil {
		return err
	}
	return controller.Flush()
}

func (e *events) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("Cache-Control", "no-cache")
	controller, dropped := http.NewResponseController(w), make(chan struct{})
	_ = controller.SetReadDeadline(time.Time{}) // without which the request only ends sooner
	e.mu.Lock()
	e.clients[w] = dropped
	err := send(w, "")
	e.mu.Unlock()
	if err == nil {
		select {
		case <-r.Context().Done():
		case <-dropped:
		case <-e.ended:
		}
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	delete(e.clients, w)
	_ = controller.SetWriteDeadline(time.Now().Add(patience)) // for the end of the body
}
