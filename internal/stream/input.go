package stream

import (
	"errors"
	"iter"
	"slices"

	"github.com/weirsql/weir/engine"
)

// Input is one message for a job.
type Input struct {
	// Message is only read, and only until the job has answered it.
	Message *Message
	// Position is the message's as it comes to this job.
	Position Position
	// Stream names the stream of its rows, if the query needs to be told.
	Stream string
	// Refusal, if set, rejects them all before the query sees any.
	Refusal *engine.Rejection

	parsed bool
	// The rows are the elements of an array, or else the object, unless the message is empty.
	elements iter.Seq[engine.Row]
	object   []byte
	empty    bool
}

// parse finds the rows. With points, an array of {name, value} points is one row.
func (in *Input) parse(points bool) {
	if in.parsed {
		return
	}
	in.parsed, in.object = true, in.Message.Data
	elements, err := engine.SplitArray(in.object)
	if err != nil && in.Refusal == nil {
		in.Refusal = new(engine.Rejection)
		errors.As(err, in.Refusal) // SplitArray has no other error
	}
	in.elements = elements
	if elements == nil || !points {
		return
	}
	if row, isPoints := pivot(elements); isPoints {
		in.elements, in.object, in.empty = nil, row, row == nil
	}
}

// reachesQuery reports whether the input has rows for the query.
func (in *Input) reachesQuery() bool { return in.Refusal == nil && !in.empty }

// countRows is at least 1, so that a refused message always shows in the counts.
func (in *Input) countRows() (rows int) {
	if in.elements != nil {
		for range in.elements {
			rows++
		}
	}
	return max(rows, 1)
}

// metaPicker gives a query the metadata that it reads, in one map that it uses again.
type metaPicker struct {
	keys        []string
	picked      map[string]string
	credentials credentialKeys
}

// pick returns nil if the query reads no metadata. The map is valid until the next call.
func (p *metaPicker) pick(m *Message) map[string]string {
	if len(p.keys) == 0 {
		return nil
	}
	if p.picked == nil {
		p.picked = make(map[string]string, len(p.keys))
	}
	if slices.Contains(p.keys, engine.AllMetaKeys) {
		p.pickAll(m)
	}
	for _, key := range p.keys {
		if value, ok := m.Meta(key); ok {
			p.picked[key] = value
		} else {
			delete(p.picked, key)
		}
	}
	return p.picked
}

// pickAll leaves out the keys that look like credentials, and those that only say where a result came from.
func (p *metaPicker) pickAll(m *Message) {
	clear(p.picked)
	for key, value := range m.Metadata {
		if key != KeyResultID && !p.credentials.has(key) {
			p.picked[key] = value
		}
	}
	if m.Topic != "" {
		p.picked[KeyTopic] = m.Topic
	}
}

// rowsOf yields the inputs' rows as the query gets them.
func rowsOf(inputs []Input, metaKeys []string) iter.Seq[engine.Row] {
	picker := metaPicker{keys: metaKeys}
	return func(yield func(engine.Row) bool) {
		for i := range inputs {
			in := &inputs[i]
			if in.reachesQuery() && !in.yieldRows(picker.pick(in.Message), yield) {
				return
			}
		}
	}
}

func (in *Input) yieldRows(meta map[string]string, yield func(engine.Row) bool) bool {
	if in.elements == nil {
		return yield(engine.Row{Stream: in.Stream, JSON: in.object, Meta: meta})
	}
	for row := range in.elements {
		row.Stream, row.Meta = in.Stream, meta
		if !yield(row) {
			return false
		}
	}
	return true
}
