package sqlnode

import (
	"context"
	"errors"
	"iter"

	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir/engine"
)

// input is one message, as rows.
type input struct {
	// context is the message's, and tells whether a node's emitter sent it.
	context  context.Context
	msgType  string
	metadata *types.Metadata
	stream   string
	// meta is the part of the metadata that the query reads.
	meta map[string]string
	// The rows are the elements of an array, or else the object, unless there is none.
	elements iter.Seq[engine.Row]
	object   []byte
	none     bool
	// answers are those of the remote tables.
	answers engine.Answers
	// refusal rejects them all before the query sees any.
	refusal *engine.Rejection
	// more is nil for a message that comes alone.
	more *followers
}

func readInput(msg *types.RuleMsg, columns bool) input {
	in := readData(msg.Type, msg.GetBytes(), columns)
	in.metadata = msg.Metadata
	return in
}

func readData(msgType string, data []byte, columns bool) input {
	in := input{msgType: msgType, object: data}
	var err error
	if in.elements, err = engine.SplitArray(in.object); err != nil {
		in.refusal = new(engine.Rejection)
		errors.As(err, in.refusal) // SplitArray has no other error
	}
	if in.elements != nil && columns {
		if row, isPoints := pivot(in.elements); isPoints {
			in.elements, in.object, in.none = nil, row, row == nil
		}
	}
	return in
}

// pick copies values, since the node goes on to change the metadata.
func pick(metadata *types.Metadata, keys []string) (picked map[string]string) {
	for _, key := range keys {
		if metadata.Has(key) {
			if picked == nil {
				picked = make(map[string]string, len(keys))
			}
			picked[key] = metadata.GetValue(key)
		}
	}
	return picked
}

// countRows is at least 1, so that a refused message always shows in the counts.
func countRows(elements iter.Seq[engine.Row]) (rows int) {
	if elements != nil {
		for range elements {
			rows++
		}
	}
	return max(rows, 1)
}
