// Package reply reads the bodies of requests and writes the answers, for all of the host's routes.
package reply

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"

	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/host"
	"github.com/weirsql/weir/internal/secret"
)

// Refusal is an error with its status.
type Refusal struct {
	Status int
	Err    error
}

func (r *Refusal) Error() string { return r.Err.Error() }
func (r *Refusal) Unwrap() error { return r.Err }

// Refuse returns a Refusal.
func Refuse(status int, format string, args ...any) error {
	return &Refusal{status, fmt.Errorf(format, args...)}
}

// Handler is a route whose error becomes its answer: 400, unless the error is a Refusal or one that the host names.
type Handler func(http.ResponseWriter, *http.Request) error

func (h Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if err := h(w, r); err != nil {
		Error(w, err)
	}
}

// failure is the body of an error.
type failure struct {
	Error  string `json:"error"`
	Line   int    `json:"line,omitempty"`
	Column int    `json:"column,omitempty"`
	Length int    `json:"length,omitempty"`
	Hint   string `json:"hint,omitempty"`
}

// Error answers with an error, and with its place if it is one of SQL.
func Error(w http.ResponseWriter, err error) {
	status, body := http.StatusBadRequest, failure{Error: secret.Hide(err.Error())}
	var refusal *Refusal
	var inSQL *engine.SQLError
	switch {
	case errors.As(err, &refusal):
		status = refusal.Status
	case errors.Is(err, host.ErrNoChain):
		status = http.StatusNotFound
	case errors.Is(err, host.ErrNotRunning):
		status = http.StatusConflict
	case errors.Is(err, host.ErrStorage):
		status = http.StatusInternalServerError
	case errors.As(err, &inSQL):
		body = failure{secret.Hide(inSQL.Message), inSQL.Line, inSQL.Column, inSQL.Length, secret.Hide(inSQL.Hint)}
	}
	write(w, status, body)
}

// JSON answers with 200. It returns nil, so that a Handler can end with it.
func JSON(w http.ResponseWriter, body any) error {
	write(w, http.StatusOK, body)
	return nil
}

func write(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // the client has gone
}

// Body reads that of a request, up to a limit in bytes.
func Body(w http.ResponseWriter, r *http.Request, limit int64) ([]byte, error) {
	tooLarge := Refuse(http.StatusRequestEntityTooLarge, "the body is over the limit of %d KiB", limit>>10)
	if r.ContentLength > limit {
		return nil, tooLarge
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, limit))
	if errors.As(err, new(*http.MaxBytesError)) {
		return nil, tooLarge
	}
	return body, err
}

// Number reads a parameter of the query that is a whole number from 0 to most.
func Number(r *http.Request, name string, usual, most int) (int, error) {
	text := r.URL.Query().Get(name)
	if text == "" {
		return usual, nil
	}
	number, err := strconv.Atoi(text)
	if err != nil || number < 0 || number > most {
		return 0, fmt.Errorf("%s must be a whole number from 0 to %d", name, most)
	}
	return number, nil
}

// Data returns a message as JSON where it is that, and otherwise as its text.
func Data(message []byte) any {
	if json.Valid(message) {
		return json.RawMessage(message)
	}
	return string(message)
}
