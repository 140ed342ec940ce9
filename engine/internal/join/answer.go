package join

import (
	"bytes"
	"fmt"
	"sync"

	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/value"
)

// mostUnindexed rows of one key are tried in turn.
const mostUnindexed = 8

var noRows = new(flow.Answer)

type scratch struct {
	env    eval.Env
	row    reader
	packed []byte
}

var scratches = sync.Pool{New: func() any { return new(scratch) }}

// Match returns the answer to each key, given the table's rows for all of them, as JSON.
// A key that is text gets every row, and any other the rows that may equal it.
func (r *Remote) Match(keys []string, rows [][]byte) []*flow.Answer {
	s := scratches.Get().(*scratch)
	defer scratches.Put(s)
	s.env.Row, s.packed = append(s.env.Row[:0], make([]value.Value, r.Shape.Slots())...), value.Recycle(s.packed)
	s.env.Calendar = r.Pairing.Calendar
	defer clear(s.env.Row)
	var byKey map[string][]byte
	if r.Key == nil {
		byKey = make(map[string][]byte, len(rows))
	}
	var common *flow.Answer
	for _, row := range rows {
		s.env.Arena.Reset()
		err := r.Shape.Decode(row, s.env.Row, &s.env.Arena)
		if err == nil {
			s.row.read(r.Pairing, Right, &s.env)
			err = s.env.TakeErr()
		}
		if err != nil { // any key might have been that row's
			common = &flow.Answer{Err: fmt.Errorf("a row cannot be read: %w", err)}
			break
		}
		switch {
		case s.row.null:
		case byKey != nil:
			byKey[string(s.row.key)] = state.AppendBytes(byKey[string(s.row.key)], s.row.data)
		default:
			s.packed = state.AppendBytes(s.packed, s.row.data)
		}
	}
	if common == nil && byKey == nil {
		common = r.Stored(bytes.Clone(s.packed))
	}
	answers := make([]*flow.Answer, len(keys))
	for i, key := range keys {
		answers[i] = common
		if common == nil {
			s.row.key = r.Pairing.appendHashKey(s.row.key[:0], &s.env.Keyer, value.Bytes(key))
			answers[i] = r.Stored(byKey[string(s.row.key)])
		}
	}
	return answers
}

// appendHashKey appends what reader.read made of the keys that stored starts with.
func (p *Pairing) appendHashKey(dst []byte, keyer *state.Keyer, stored []byte) []byte {
	for range p.Keys[Right] {
		var v value.Value
		v, stored = state.NextValue(stored)
		dst = keyer.Append(dst, p.hashed(v))
	}
	return dst
}

// Stored returns the answer that has these Rows.
func (r *Remote) Stored(packed []byte) *flow.Answer {
	if len(packed) == 0 {
		return noRows
	}
	answer, count := &flow.Answer{Rows: packed}, 0
	for rows := packed; len(rows) > 0; count++ {
		_, rows = state.NextBytes(rows)
	}
	if count <= mostUnindexed {
		return answer
	}
	answer.ByHash = map[uint32][][]byte{}
	var keyer state.Keyer
	for key, data := []byte(nil), []byte(nil); len(packed) > 0; {
		data, packed = state.NextBytes(packed)
		key = r.Pairing.appendHashKey(key[:0], &keyer, data)
		answer.ByHash[state.Hash(key)] = append(answer.ByHash[state.Hash(key)], data)
	}
	return answer
}
