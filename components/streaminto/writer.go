package streaminto

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"

	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir/components/internal/naming"
	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/redisclient"
	"github.com/weirsql/weir/internal/redissink"
	"github.com/weirsql/weir/internal/rulehost"
	"github.com/weirsql/weir/internal/sink"
	"github.com/weirsql/weir/internal/stream"
)

// writer writes each message whole, or refuses all its rows.
type writer struct {
	place    *rulehost.Place
	client   *redisclient.Client
	stream   string
	template *naming.Template // nil if stream is the name itself
	maxLen   int64
	typed    bool
}

// write is one message on its way to Redis.
type write struct {
	rows    []sink.Row
	stream  string
	mark    mark
	entries entries
}

func (w *write) refuse(cause error) {
	for i := range w.rows {
		w.rows[i].Refusal = cause
	}
}

// Write runs the script once for each run of messages that go to one stream.
func (w *writer) Write(ctx context.Context, batch *sink.Batch) error {
	var run []write
	for rows := range batch.Messages {
		next := write{rows: rows}
		if refusal := w.read(&next); refusal != nil {
			next.refuse(refusal)
			continue
		}
		if len(run) > 0 && run[0].stream != next.stream {
			if err := w.writeRun(ctx, run); err != nil {
				return err
			}
			run = run[:0]
		}
		run = append(run, next)
	}
	if len(run) == 0 {
		return nil
	}
	return w.writeRun(ctx, run)
}

// read fills in a write that has only its rows.
func (w *writer) read(next *write) (refusal error) {
	m := next.rows[0].Message
	entries, rejection := readEntries(m.Data, w.typed)
	if rejection != nil {
		return &sink.ReasonError{Reason: rejection.Reason, Err: rejection.Err}
	}
	name, err := w.streamOf(m.Message)
	if err != nil {
		return &sink.ReasonError{Reason: engine.ReasonUnknownStream, Err: fmt.Errorf("stream: %w", err)}
	}
	next.entries, next.stream, next.mark = entries, name, markOf(m)
	return nil
}

func (w *writer) streamOf(m *stream.Message) (string, error) {
	if w.template == nil {
		return w.stream, nil
	}
	return w.template.ExpandWhole(w.place.Scope(), rulehost.RuleMsg(m))
}

func (w *writer) writeRun(ctx context.Context, run []write) (outage error) {
	err := w.runScript(ctx, run)
	if err == nil {
		return nil
	}
	refusal, outage := redissink.Judge(err)
	switch {
	case outage != nil:
		return outage
	case len(run) == 1:
		run[0].refuse(refusal)
		return nil
	}
	for i := range run { // Redis may have taken the first ones, and their marks will tell
		if err := w.writeRun(ctx, run[i:i+1]); err != nil {
			return err
		}
	}
	return nil
}

// Answer implements [sink.Answerer].
func (w *writer) Answer(msg *types.RuleMsg, reply any) {
	done, hadRows := reply.(receipt)
	if !hadRows {
		m := rulehost.MessageOf(msg)
		done.Stream, _ = w.streamOf(&m) // an empty result needs none
	}
	answer, _ := json.Marshal(done) // text and a number cannot fail
	msg.DataType, msg.Data = types.JSON, types.NewSharedDataFromBytesWithType(answer, types.JSON)
	msg.Metadata.Delete(stream.KeyReason)
	msg.Metadata.PutValue("stream", done.Stream)
	msg.Metadata.PutValue("firstId", done.FirstID)
	msg.Metadata.PutValue("lastId", done.LastID)
	msg.Metadata.PutValue("count", strconv.Itoa(done.Count))
}

func (w *writer) Close() { w.client.Close() }
