package streamdecode

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"

	"github.com/weirsql/weir/components/streamdecode/internal/formats"
	"github.com/weirsql/weir/components/streamdecode/internal/payload"
	"github.com/weirsql/weir/components/streamdecode/internal/sparkplug"
	"github.com/weirsql/weir/components/streamdecode/internal/typing"
	"github.com/weirsql/weir/components/streamdecode/internal/unpack"
	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/stream"
)

// workers bounds the payloads that the process decodes at once. RuleGo
// gives each message a goroutine, and a burst of small bombs would each grow to the limit.
var workers = make(chan struct{}, runtime.GOMAXPROCS(0))

// stages are those after the rate limit. Only sparkplug keeps anything between messages.
type stages struct {
	*ledger
	unpack                 unpack.Func // or nil
	format                 formats.Func
	sparkplug              *sparkplugFormat // in place of format, or nil
	schema                 *typing.Schema   // or nil
	unpackName, formatName string
}

func newStages(c *config, l *ledger) (*stages, error) {
	s := &stages{ledger: l, unpackName: c.Decompress, formatName: c.Format}
	makeFormat, err := choose("format", c.Format, formatsByName)
	if err == nil {
		s.format, err = makeFormat(c, l)
	}
	if c.PayloadField != "" {
		s.format = formats.InField(c.PayloadField, c.PayloadList, s.format)
	}
	if err == nil && c.Format == sparkplugName {
		s.sparkplug, err = newSparkplugFormat(c, l)
	}
	if err == nil && c.Decompress != "" {
		s.unpack, err = choose("decompress", c.Decompress, unpack.ByName)
	}
	if err == nil && len(c.Schema) > 0 {
		s.schema, err = typing.Declare(l.place.ID, c.Schema, c.Strict, l.warn)
	}
	return s, err
}

// runMessage is run for a message that no rate limit has kept. Only such a one can be of the format sparkplug.
func (s *stages) runMessage(m *stream.Message) (result, *rejection) {
	if s.sparkplug == nil {
		return s.run(m.Data)
	}
	return s.runAs(s.sparkplug.forMessage(*m), m.Data)
}

func (s *stages) run(content []byte) (result, *rejection) { return s.runAs(s.format, content) }

func (s *stages) runAs(format formats.Func, content []byte) (result, *rejection) {
	decoded, refused := s.decodeAs(format, content)
	if refused != nil || s.schema == nil {
		return decoded, refused
	}
	return s.conform(decoded)
}

// decode is run without the schema.
func (s *stages) decode(content []byte) (result, *rejection) { return s.decodeAs(s.format, content) }

func (s *stages) decodeAs(format formats.Func, content []byte) (result, *rejection) {
	workers <- struct{}{}
	defer func() { <-workers }()
	if s.unpack != nil {
		if len(content) == 0 {
			return result{}, s.reject(stageDecompress, engine.ReasonMalformed, fmt.Errorf("decompress %s: the payload is empty", s.unpackName))
		}
		var err error
		content, err = guarded(s.unpack, content)
		if err != nil {
			return result{}, s.reject(stageDecompress, reasonOf(err, engine.ReasonMalformed), fmt.Errorf("decompress %s: %w", s.unpackName, err))
		}
		s.pass(stageDecompress)
	}
	decoded, err := guarded(format, content)
	if err != nil {
		return result{}, s.reject(stageFormat, reasonOf(err, engine.ReasonMalformed), fmt.Errorf("format %s: %w", s.formatName, err))
	}
	s.pass(stageFormat)
	return result{rows: decoded.Rows, metadata: decoded.Metadata}, nil
}

// guarded keeps a library's panic from ending the process, as it would on the rate limit's goroutine.
func guarded[T any](read func([]byte) (T, error), content []byte) (_ T, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the decoder panicked: %v", cause)
		}
	}()
	return read(content)
}

func reasonOf(err error, otherwise engine.Reason) engine.Reason {
	if errors.As(err, new(payload.LimitError)) {
		return engine.ReasonTooLarge
	}
	if errors.Is(err, sparkplug.ErrFull) {
		return engine.ReasonStateFull
	}
	return otherwise
}

// conform applies the schema.
func (s *stages) conform(r result) (result, *rejection) {
	if s.schema == nil {
		return r, nil
	}
	workers <- struct{}{}
	defer func() { <-workers }()
	if r.rows.IsArray() {
		return s.conformRows(r)
	}
	var err error
	r.rows, err = s.schema.Apply(r.rows)
	if err != nil {
		return result{}, s.reject(stageSchema, reasonOf(err, reasonSchema), err)
	}
	s.pass(stageSchema)
	return r, nil
}

// conformRows lets the good rows of an array go on without the bad ones.
func (s *stages) conformRows(r result) (result, *rejection) {
	var good, bad payload.Writer
	var passed int
	var refused rejection
	good.Open('[')
	bad.Open('[')
	for row := range r.rows.Elements() {
		converted, err := s.schema.Apply(row)
		if err == nil {
			passed++
			good.Raw(converted)
			continue
		}
		refused.rows++
		if refused.cause == nil {
			refused.reason, refused.cause = reasonOf(err, reasonSchema), fmt.Errorf("row %d: %w", passed+refused.rows, err)
		}
		bad.Raw(row)
	}
	good.Close(']')
	bad.Close(']')
	var goodErr, badErr error
	r.rows, goodErr = good.Value()
	r.rejectedRows, badErr = bad.Value()
	if err := cmp.Or(goodErr, badErr); err != nil {
		passed, refused = 0, rejection{engine.ReasonTooLarge, err, passed + refused.rows}
	}
	s.count(stageSchema, tally{out: passed})
	if refused.rows == 0 {
		return r, nil
	}
	s.countRejected(stageSchema, &refused, refused.rows)
	if passed == 0 {
		return result{}, &refused
	}
	r.rejected = &refused
	return r, nil
}
