// Package answer has the forms of the answers and errors of eKuiper's API.
package answer

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
)

// The content types of answers.
const (
	TypeText = "text/plain; charset=utf-8"
	TypeJSON = "application/json"
)

// Answer is a response. The zero Answer is 200 with no body.
type Answer struct {
	Status int
	Type   string
	Header http.Header
	Body   []byte
}

// Text returns plain text.
func Text(status int, format string, args ...any) Answer {
	return Answer{Status: status, Type: TypeText, Body: fmt.Appendf(nil, format, args...)}
}

// JSON returns a value as JSON.
func JSON(value any) (Answer, error) {
	body, err := json.Marshal(value)
	return Answer{Type: TypeJSON, Body: body}, err
}

// JSONAsText is JSON for the routes on which eKuiper labels it as plain text.
func JSONAsText(value any) (Answer, error) {
	a, err := JSON(value)
	a.Type = TypeText
	return a, err
}

// Attachment returns a file to download.
func Attachment(body []byte) Answer {
	return Answer{Type: "application/octet-stream", Header: http.Header{"Content-Disposition": {"Attachment"}}, Body: body}
}

// Write sends the answer.
func (a Answer) Write(w http.ResponseWriter) {
	maps.Copy(w.Header(), a.Header)
	if a.Type != "" {
		w.Header().Set("Content-Type", a.Type)
		w.Header().Set("X-Content-Type-Options", "nosniff")
	}
	w.WriteHeader(max(a.Status, http.StatusOK))
	_, _ = w.Write(a.Body) // the client has gone
}
