package api

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strconv"
	"time"

	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/host/internal/fields"
	"github.com/weirsql/weir/host/internal/reply"
	"github.com/weirsql/weir/host/internal/trial"
	"github.com/weirsql/weir/internal/rulehost"
	"github.com/weirsql/weir/internal/secret"
	"github.com/weirsql/weir/internal/stream"
)

// longestTapWait is how long a request waits for an event.
const longestTapWait = time.Second

type tapPage struct {
	Events  []tapEvent `json:"events"`
	Next    int64      `json:"next"`
	Dropped int64      `json:"dropped"`
}

type tapEvent struct {
	Kind   string        `json:"kind"`
	Time   time.Time     `json:"time"`
	Data   string        `json:"data"`
	Cut    bool          `json:"cut,omitempty"`
	Stream string        `json:"stream,omitempty"`
	Reason engine.Reason `json:"reason,omitempty"`
	Error  string        `json:"error,omitempty"`
}

var eventNames = map[stream.EventKind]string{stream.RowIn: "in", stream.ResultOut: "out", stream.RowRejected: "rejected"}

func tapNode(w http.ResponseWriter, r request) error {
	binding, err := r.node()
	if err != nil {
		return err
	}
	after := int64(stream.FromNow)
	if text := r.URL.Query().Get("after"); text != "" {
		after, err = strconv.ParseInt(text, 10, 64) // which can outgrow the int of a 32-bit machine
		if err != nil || after < 0 {
			return errors.New("after must be the next of an earlier answer")
		}
	}
	ctx, cancel := context.WithTimeout(r.Context(), longestTapWait)
	defer cancel()
	tapped := binding.Job.Watch(ctx, after)
	page := tapPage{Events: make([]tapEvent, len(tapped.Events)), Next: tapped.Next, Dropped: tapped.Dropped}
	for i, e := range tapped.Events {
		page.Events[i] = tapEvent{eventNames[e.Kind], e.Time, e.Data, e.IsCut, e.Stream, e.Reason, e.Error}
	}
	return reply.JSON(w, page)
}

// recentSteps returns a node's latest rows, with their secrets hidden. One that is not JSON is given as text.
func recentSteps(binding *rulehost.Binding) []trial.Step {
	steps := []trial.Step{}
	for _, row := range binding.Job.Recent() {
		for key, value := range row.Meta {
			row.Meta[key] = secret.Hide(value)
		}
		text := []byte(secret.Hide(string(row.JSON)))
		valid, err := engine.NormalizeJSON(text)
		if err != nil || !json.Valid(valid) {
			valid, _ = json.Marshal(string(text)) // no string fails
		}
		steps = append(steps, trial.Step{At: row.Time.UTC(), Stream: secret.Hide(row.Stream), Meta: row.Meta, Row: valid})
	}
	return steps
}

func getRecent(w http.ResponseWriter, r request) error {
	binding, err := r.node()
	if err != nil {
		return err
	}
	return reply.JSON(w, map[string]any{"steps": recentSteps(binding)})
}

func getFields(w http.ResponseWriter, r request) error {
	binding, err := r.node()
	if err != nil {
		return err
	}
	var seen fields.List
	for _, step := range recentSteps(binding) {
		seen.Add(step.Stream, step.Row)
	}
	return reply.JSON(w, map[string]any{"seen": seen.Fields(), "missing": describeMissing(binding.Metrics().MissingFields)})
}
