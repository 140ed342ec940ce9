package api

import (
	"fmt"
	"net/http"
	"time"

	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/host"
	"github.com/weirsql/weir/host/internal/reply"
	"github.com/weirsql/weir/host/internal/trial"
)

// trials is shared by all handlers and users, since they share the process's CPU and memory.
var trials = trial.NewQueue()

// longestExchange is how long a client that sends or reads slowly can keep its place in the queue.
const longestExchange = 30 * time.Second

// inTurn answers with what work makes of the request's body, once it is that request's turn.
func inTurn[Body any](w http.ResponseWriter, r request, work func(*trial.Guard, *Body) (any, error)) error {
	leave, err := trials.Enter()
	if err != nil {
		w.Header().Set("Retry-After", "1")
		return err
	}
	defer leave()
	// A server that cannot set deadlines has its own.
	connection, deadline := http.NewResponseController(w), time.Now().Add(longestExchange)
	_ = connection.SetReadDeadline(deadline)
	_ = connection.SetWriteDeadline(deadline)
	text, err := reply.Body(w, r.Request, trial.MostBodyBytes)
	if err != nil {
		return err
	}
	answer, err := trials.Do(r.Context(), func(guard *trial.Guard) (any, error) {
		var body Body
		if err := trial.Decode(text, &body); err != nil {
			return nil, fmt.Errorf("the body: %w", err)
		}
		return work(guard, &body)
	})
	if err != nil {
		return err
	}
	return reply.JSON(w, answer)
}

func runTrial(w http.ResponseWriter, r request) error {
	return inTurn(w, r, func(guard *trial.Guard, body *trial.Request) (any, error) { return trial.Run(guard, body) })
}

type explainRequest struct {
	trial.Source
	// From is the SQL before an edit.
	From string `json:"from"`
}

type plan struct {
	Text    string      `json:"text"`
	Kind    engine.Kind `json:"kind"`
	Node    string      `json:"node"`
	Streams []string    `json:"streams"`
	Fields  []string    `json:"fields"`
	Columns []string    `json:"columns,omitempty"`
	Key     []string    `json:"key,omitzero"`
	Edit    []change    `json:"edit,omitzero"`
}

func explain(w http.ResponseWriter, r request) error { return inTurn(w, r, describePlan) }

func describePlan(guard *trial.Guard, body *explainRequest) (any, error) {
	query, err := body.Compile(guard)
	if err != nil {
		return nil, err
	}
	answer := plan{
		Kind: query.Kind(), Node: host.NodeFor(query), Columns: query.Columns(),
		Streams: append([]string{}, query.Streams()...), Fields: append([]string{}, query.Fields()...),
	}
	answer.Key, _ = query.Key()
	var former *engine.Query
	if body.From != "" {
		body.SQL = body.From
		former, err = body.Compile(guard)
		if err != nil { // with no place, which would be taken for one in sql
			return nil, reply.Refuse(http.StatusBadRequest, "from: %w", err)
		}
		answer.Edit = describeEdit(query.EditFrom(former))
	}
	answer.Text = host.Explain(query, former)
	return answer, nil
}
