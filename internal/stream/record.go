package stream

import (
	"errors"
	"fmt"
	"slices"

	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/stream/codec"
	"github.com/weirsql/weir/internal/stream/journal"
)

// kind is the type of a record. The numbers are stored, so they never change. The journal has 1, 2 and 13.
type kind byte

// The kinds, with the fields that each uses.
const (
	// kindBegin starts a run of the job, with its epoch, the origin of its results, and limits.
	// Answers that are still kept then go to the outbox, since their senders are gone.
	// In a checkpoint, sequence is that of the last result, number that of the last
	// message to leave the outbox, and count the receipt of the last answer. It has mustLog and hasSource too,
	// and liveTable, which is that of the latest result.
	kindBegin kind = 3
	// kindAdvance, kindSkip, kindFlush and kindPartialFlush are the pipeline's calls of those names, at time.
	// A flush that a message asked for has that message in inputs. A partial one with stages is FlushStages.
	kindAdvance      kind = 5
	kindSkip         kind = 6
	kindFlush        kind = 7
	kindPartialFlush kind = 14
	// kindSending comes before count messages of the outbox, up to number, first go out. sum is their payloads' checksum.
	kindSending kind = 8
	// kindDelivered takes the messages up to number out of the outbox.
	kindDelivered kind = 9
	// kindPartialResults, in a checkpoint, is count results in data that are not yet a whole message, and flushed.
	kindPartialResults kind = 11
	// kindPartialRejects, in a checkpoint, is count rejected rows in data of an input that is under way, with reason and cause.
	kindPartialRejects kind = 12
	// kindBatch gives the query inputs at time, under limits, with the lookups of remote tables. The answers that
	// leave by the outlets in keep are kept, for callers. In a checkpoint, done inputs are done, with
	// sum bytes of results, and count rows of the next.
	kindBatch kind = 15
	// kindSettled forgets the count kept answers up to the receipt number, and kindReturned moves them to the outbox.
	kindSettled  kind = 16
	kindReturned kind = 17
	// kindQueued, in a checkpoint, is the outbox's next message, in inputs, and ofResults.
	kindQueued kind = 18
	// kindKept, in a checkpoint, is the answer with the receipt number, in inputs.
	kindKept kind = 19
	// kindMarks, in a checkpoint, is how far each origin has been taken, in data.
	kindMarks kind = 20

	// kindSourceState tells the pipeline the source at time. hasSource is set if one has said so itself.
	kindSourceState kind = 21

	lastKind = kindSourceState
)

// record is one fact about a job.
type record struct {
	kind                               kind
	time, number, sequence, sum, count int64
	epoch                              string
	reason, cause                      string
	flushed, ofResults                 bool
	limits                             engine.Limits
	data, lookups                      []byte
	done                               int
	inputs                             []Input
	origin                             Origin
	keep                               Outlets
	points, mustLog, hasSource         bool
	callers                            []Address
	source                             engine.SourceState
	stages                             []int
	liveTable                          *LiveTable

	format1 format1Fields
	// wanted says how much of each input is written. If nil, all of it is, with the metadata that stores accepts.
	wanted *inputFilter
	stores func(key string) bool
}

// inputFilter leaves out of the log what a replay has no use for.
type inputFilter struct {
	// metaKeys are those that the query reads.
	metaKeys    []string
	credentials *credentialKeys
	// keep is the record's, and stores the storage's.
	keep   Outlets
	stores func(key string) bool
}

func (f *inputFilter) storesKey(key string) bool {
	if slices.Contains(f.metaKeys, engine.AllMetaKeys) && !f.credentials.has(key) {
		return true
	}
	return slices.Contains(f.metaKeys, key) || f.keep != 0 && (f.stores == nil || f.stores(key))
}

// trim returns the part of an input's message that a replay needs.
func (f *inputFilter) trim(in *Input) Message {
	m := in.Message
	trimmed := Message{Data: m.Data, Metadata: m.Metadata}
	if f.keep != 0 || in.elements != nil { // an array's rejected rows have its type
		trimmed.Type = m.Type
	}
	if f.keep != 0 {
		trimmed.DataType = m.DataType
	}
	if m.Topic != "" && f.storesKey(KeyTopic) {
		trimmed.Topic = m.Topic
	}
	if m.ID.Epoch != "" && f.storesKey(KeyResultID) {
		trimmed.ID = m.ID
	}
	if in.Refusal != nil && !f.keep.Has(Rejected) || len(m.Data) > 2*engine.MaxMessageBytes {
		trimmed.Data = nil
	}
	return trimmed
}

// transfer lists the fields for both directions.
func (r *record) transfer(c *codec.Codec) {
	codec.Integer(c, 1, &r.time)
	codec.Integer(c, 2, &r.number)
	codec.Integer(c, 3, &r.sequence)
	codec.Integer(c, 4, &r.sum)
	codec.Integer(c, 5, &r.count)
	codec.Text(c, 6, &r.epoch)
	r.format1.transferNames(c)
	codec.Text(c, 11, &r.reason)
	codec.Text(c, 12, &r.cause)
	codec.Flag(c, 13, &r.flushed)
	codec.Flag(c, 14, &r.ofResults)
	codec.Integer(c, 15, &r.limits.MaxKeys)
	codec.Integer(c, 16, &r.limits.MaxStateBytes)
	codec.Integer(c, 17, &r.limits.JoinMaxKeys)
	codec.Integer(c, 18, &r.limits.JoinMaxRows)
	codec.Text(c, 19, &r.format1.tables)
	codec.Text(c, 20, &r.data)
	codec.Pairs(c, 21, &r.format1.meta, nil)
	codec.Text(c, 22, &r.lookups)
	codec.Integer(c, 23, &r.done)
	r.transferInputs(c)
	codec.Integer(c, 30, &r.origin)
	codec.Integer(c, 31, &r.keep)
	codec.Flag(c, 32, &r.points)
	transferAddresses(c, 33, &r.callers)
	codec.Flag(c, 36, &r.mustLog)
	codec.Flag(c, 60, &r.hasSource)
	codec.Flag(c, 61, &r.source.CatchingUp)
	codec.List(c, 62, &r.source.Waiting, func(partition *uint64) { codec.Integer(c, 63, partition) })
	codec.Flag(c, 64, &r.source.Away)
	codec.List(c, 65, &r.stages, func(stage *int) { codec.Integer(c, 66, stage) })
	transferLiveTable(c, 75, &r.liveTable)
}

func (r *record) transferInputs(c *codec.Codec) {
	var before Position
	stores := r.stores
	if r.wanted != nil {
		stores = r.wanted.storesKey
	}
	codec.List(c, 24, &r.inputs, func(in *Input) {
		codec.Text(c, 25, &in.Stream)
		switch {
		case c.Decoding:
			in.Message = new(Message)
			in.Message.transfer(c, nil)
		case r.wanted != nil:
			trimmed := r.wanted.trim(in)
			trimmed.transfer(c, stores)
		default:
			in.Message.transfer(c, stores)
		}
		in.Position.transfer(c, &before)
		transferRefusal(c, &in.Refusal)
	})
}

func transferRefusal(c *codec.Codec, refusal **engine.Rejection) {
	var texts []string
	if *refusal != nil {
		texts = []string{string((*refusal).Reason), (*refusal).Err.Error()}
	}
	codec.Texts(c, 56, &texts)
	if c.Decoding && len(texts) == 2 {
		*refusal = &engine.Rejection{Reason: engine.Reason(texts[0]), Err: errors.New(texts[1])}
	}
}

// AppendTo makes it a [journal.Record].
func (r *record) AppendTo(b []byte) []byte {
	c := codec.Codec{Bytes: append(b, byte(r.kind))}
	r.transfer(&c)
	return c.Bytes
}

// decodeRecord borrows from content. To pass over what it does not know would be to half-read the file.
func decodeRecord(content []byte) (*record, error) {
	if len(content) == 0 || content[0] == 0 || kind(content[0]) > lastKind {
		return nil, fmt.Errorf("%w: a record is of an unknown kind", journal.ErrNewer)
	}
	r := &record{kind: kind(content[0])}
	c := codec.Codec{Bytes: content[1:], Decoding: true}
	r.transfer(&c)
	if len(c.Bytes) > 0 {
		return nil, fmt.Errorf("%w: a record has an unknown field", journal.ErrNewer)
	}
	r.upgradeFormat1()
	needsInput := r.kind == kindBatch || r.kind == kindPush || r.kind == kindQueued || r.kind == kindKept
	if needsInput && (r.done < 0 || r.done >= len(r.inputs)) {
		return nil, fmt.Errorf("%w: a record is past its last message", journal.ErrDamaged)
	}
	return r, nil
}

// messageRecord returns a record that holds one message, with the metadata that stores accepts.
func messageRecord(k kind, m *Message, stores func(key string) bool) *record {
	return &record{kind: k, inputs: []Input{{Message: m, Position: m.Position}}, stores: stores}
}

// message is the inverse of messageRecord.
func (r *record) message() Message {
	m := *r.inputs[0].Message
	m.Position = r.inputs[0].Position
	return m
}
