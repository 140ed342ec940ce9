package join

import (
	"cmp"
	"fmt"

	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/jsonrow"
	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/value"
)

// Remote is a join with a table whose rows come in with each batch, as the answers to its keys.
type Remote struct {
	Name string
	// Number is its place in flow.Context.Answered.
	Number  int
	Shape   *jsonrow.Shape
	Pairing *Pairing
	// Key gives the text that a row asks for. If it is nil, the row asks for its side of each equality, in stored form.
	Key eval.Func
	// Fetched is set where the lookup comes earlier than the join, and reads the rows that it gave. Asks then has the keys as the lookup reads them.
	Fetched eval.Func
	Asks    *Pairing
}

// key returns what the row in env asks for, which lies in the arena. It is false if the row can match nothing.
func (r *Remote) key(env *eval.Env) (key string, asks bool) {
	if r.Key != nil {
		v := r.Key(env)
		if v.IsCompound() {
			v = env.Failf("the key of the table %s is %s, which is not text", r.Name, v.Describe())
		}
		if v.IsNull() {
			return "", false
		}
		return env.Text(v), true
	}
	for _, part := range cmp.Or(r.Asks, r.Pairing).Keys[Left] {
		v := part(env)
		if v.IsNull() {
			return "", false
		}
		mark := env.Arena.Mark()
		env.Arena.Buf = state.AppendValue(env.Arena.Buf, v)
		stored := env.Arena.Since(mark)
		if key == "" {
			key = stored
		} else {
			key = env.Arena.Join(key, stored)
		}
	}
	return key, true
}

// MostKeys bounds the memory of one batch's lookup.
const MostKeys = 100_000

var errNotAsked = fmt.Errorf("the row's key was not looked up: it has changed since, or is past the limit of %d keys or %d MiB at a time", MostKeys, value.MaxBytes>>20)

type remoteJoin struct {
	*tableJoin
	remote *Remote
	input  []value.Value
}

// NewRemote returns the join with a Remote.
func NewRemote(ctx *flow.Context, next flow.Operator, remote *Remote) flow.Operator {
	j := &remoteJoin{tableJoin: newTableJoin(ctx, next, remote.Pairing), remote: remote}
	j.find = j.offerAnswer
	return j
}

func (j *remoteJoin) Row(row *flow.Row) flow.Outcome {
	j.input = row.Values
	return j.tableJoin.Row(row)
}

func (j *remoteJoin) offerAnswer() *flow.Rejection {
	j.ctx.Env.Row = j.input
	if j.remote.Fetched != nil {
		j.offerAll(value.Bytes(j.remote.Fetched(&j.ctx.Env).Text()))
		return nil
	}
	key, asks := j.remote.key(&j.ctx.Env)
	if rejection := j.ctx.Failed(); rejection != nil || !asks {
		return rejection
	}
	answer := j.remote.answerTo(j.ctx, key)
	switch {
	case answer.Err != nil:
		return j.remote.failure(answer)
	case answer.ByHash != nil:
		for _, data := range answer.ByHash[state.Hash(j.row.key)] {
			j.offer(data)
		}
	default:
		j.offerAll(answer.Rows)
	}
	return nil
}

func (j *remoteJoin) offerAll(rows []byte) {
	for len(rows) > 0 {
		var data []byte
		data, rows = state.NextBytes(rows)
		j.offer(data)
	}
}

var notAsked = &flow.Answer{Err: errNotAsked}

func (r *Remote) answerTo(ctx *flow.Context, key string) *flow.Answer {
	if r.Number < len(ctx.Answered) {
		answered := &ctx.Answered[r.Number]
		if place, found := answered.Places[key]; found && answered.Answers[place] != nil {
			return answered.Answers[place]
		}
	}
	return notAsked
}

// asker stands in the place of a remote join, and only tells what it would look up.
type asker struct {
	ctx    *flow.Context
	remote *Remote
	ask    func(key string)
}

// NewAsker returns an operator that lends each row's key to ask.
func NewAsker(ctx *flow.Context, remote *Remote, ask func(key string)) flow.Operator {
	return &asker{ctx, remote, ask}
}

func (a *asker) Row(row *flow.Row) flow.Outcome {
	a.ctx.Env.Row = row.Values
	key, asks := a.remote.key(&a.ctx.Env)
	if a.ctx.Env.TakeErr() == nil && asks { // the join itself will report an error
		a.ask(key)
	}
	return flow.Use()
}

func (*asker) Signal(flow.Signal) {}
func (*asker) Due() int64         { return flow.Never }
