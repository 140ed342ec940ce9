package trial

import (
	"bytes"
	"encoding/json"

	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/host/internal/fields"
	"github.com/weirsql/weir/host/internal/reply"
	"github.com/weirsql/weir/internal/adhoc"
)

// Outcome is what came of a trial.
type Outcome struct {
	Results  []json.RawMessage `json:"results"`
	Columns  []string          `json:"columns,omitempty"`
	Rejected []Rejected        `json:"rejected"`
	Notes    []string          `json:"notes"`
	Fields   []fields.Field    `json:"fields"`
	Timeline *Timeline         `json:"timeline,omitempty"`
}

// Rejected is a row that was not taken, or a result that could not be computed.
type Rejected struct {
	// Index is the row's place among those given, and nil for a result.
	Index  *int          `json:"index,omitempty"`
	Reason engine.Reason `json:"reason"`
	Error  string        `json:"error"`
	Row    any           `json:"row"`
}

// output gathers what a pipeline gives, and stops the trial when that is too much.
type output struct {
	results  []json.RawMessage
	rejected []Rejected
	bytes    int
}

func newOutput() output { return output{results: []json.RawMessage{}, rejected: []Rejected{}} }

func (o *output) addResult(result []byte) {
	o.makeRoom(len(result))
	o.results = append(o.results, bytes.Clone(result))
}

func (o *output) addRejection(rejection engine.Rejection) {
	rejected := Rejected{Reason: rejection.Reason, Error: rejection.Err.Error()}
	o.makeRoom(len(rejection.Row) + len(rejected.Error))
	rejected.Row = reply.Data(bytes.Clone(rejection.Row))
	if index := rejection.Index; index >= 0 {
		rejected.Index = &index
	}
	o.rejected = append(o.rejected, rejected)
}

func (o *output) makeRoom(size int) {
	o.bytes += size
	if len(o.results)+len(o.rejected) == mostOutputs || o.bytes > mostOutputBytes {
		panic(stop{stopped("its results and rejected rows passed the limit of %d, or of %d MiB", mostOutputs, mostOutputBytes>>20)})
	}
}

func (r *run) outcome() *Outcome {
	o := &Outcome{
		Results: r.output.results, Columns: adhoc.Columns(r.query, r.Final),
		Rejected: r.output.rejected, Notes: r.notes(), Fields: r.fields.Fields(),
	}
	if r.recorder == nil {
		return o
	}
	recorded, err := r.recorder.Timeline()
	if err != nil {
		o.Notes = append(o.Notes, "there is no timeline: "+err.Error())
	} else {
		o.Timeline = r.describe(recorded)
	}
	return o
}

func (r *run) notes() []string {
	stats, reader := r.pipeline.Stats(), r.input.reader
	notes := append([]string{}, r.input.notes...)
	if keys := r.query.MetaKeys(); len(keys) > 0 && !isGiven(r.Steps) {
		notes = append(notes, "only steps have metadata, so meta("+keys[0]+") is NULL")
	}
	for _, field := range stats.MissingFields {
		if _, ofTable := r.Tables[field.Stream]; reader == nil || ofTable || !reader.NotedMissing(field.Field) {
			notes = append(notes, field.String())
		}
	}
	notes = append(notes, adhoc.Losses(stats)...)
	if reader == nil {
		return notes
	}
	if note := adhoc.BooleanNote(reader, stats); note != "" {
		notes = append(notes, note)
	}
	return notes
}
