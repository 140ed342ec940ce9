package engine_test

import (
	"encoding/json"
	"io"
	"testing"

	"github.com/rulego/streamsql/functions"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/engine"
)

// usersAnalytic is an analytic function as StreamSQL's users write them.
type usersAnalytic struct {
	*functions.BaseFunction
	newState func() functions.AnalyticState
}

func (*usersAnalytic) Validate([]any) error                                   { return nil }
func (*usersAnalytic) Execute(*functions.FunctionContext, []any) (any, error) { return nil, nil }
func (u *usersAnalytic) NewState() functions.AnalyticState                    { return u.newState() }

// history gives every argument that it has had.
type history struct{ Seen []any }

func (h *history) Reset() { h.Seen = nil }
func (h *history) Apply(args []any) any {
	if args[0] == "panic" {
		panic("boom")
	}
	h.Seen = append(h.Seen, args...)
	return h.Seen
}

type savedHistory struct{ history }

func (h *savedHistory) MarshalBinary() ([]byte, error) { return json.Marshal(h.Seen) }
func (h *savedHistory) UnmarshalBinary(b []byte) error { return json.Unmarshal(b, &h.Seen) }

func registerHistories(t *testing.T) {
	t.Helper()
	for name, newState := range map[string]func() functions.AnalyticState{
		"history":       func() functions.AnalyticState { return new(history) },
		"saved_history": func() functions.AnalyticState { return new(savedHistory) },
	} {
		register(t, &usersAnalytic{functions.NewBaseFunction(name, functions.TypeAnalytical, "test", "all so far", 1, 2), newState})
	}
}

func TestAUsersAnalyticHasAStateForEachPartition(t *testing.T) {
	registerHistories(t)
	events := results(t, "SELECT saved_history(v) OVER (PARTITION BY d WHEN v IS DISTINCT FROM 0) AS h, lag(CAST(x AS INT)) AS p, CAST(y AS INT) AS y FROM stream",
		`{"d":1,"v":1,"x":7}`, `{"d":2}`, `{"d":1,"v":2,"x":"bad"}`, `{"d":1,"v":3,"y":"bad"}`, `{"d":1,"v":"panic","x":8}`, `{"d":1,"v":0}`, `{"d":1,"v":4}`)
	checkEvents(t, "", []string{
		`< {"h":[1],"p":null,"y":null}`, `< {"h":[null],"p":7,"y":null}`, "! function bad", "! function bad", "!r function saved_history: panic: boom",
		`< {"h":null,"p":8,"y":null}`, `< {"h":[1,4],"p":8,"y":null}`,
	}, events)
}

func TestAUsersAnalyticGetsTheRowInOrderOfName(t *testing.T) {
	registerHistories(t)
	assert.Equal(t, []string{`< {"h":[true,1,2]}`}, results(t, "SELECT saved_history(true, *) AS h FROM stream", `{"b":2,"a":1}`))
}

func TestAUsersAnalyticThatCannotBeSavedSaysSo(t *testing.T) {
	registerHistories(t)
	require.NoError(t, compile(t, "SELECT saved_history(v) FROM stream").CheckSnapshot())
	d := newDriver(t, "SELECT history(v) AS h FROM stream", engine.Limits{}, straight)
	require.ErrorContains(t, d.query.CheckSnapshot(), "encoding.BinaryMarshaler")
	require.ErrorContains(t, d.pipeline.Snapshot(io.Discard), "the state of history cannot be saved")
	d.push(`{"v":1}`, `{"v":2}`)
	assert.Equal(t, []string{`< {"h":[1]}`, `< {"h":[1,2]}`}, d.events)
}
