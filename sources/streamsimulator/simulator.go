// Package streamsimulator registers endpoint/streamSimulator, which makes up
// messages at a steady rate: given rows in a loop, or the readings of random devices.
//
//	import _ "github.com/weirsql/weir/sources/streamsimulator"
package streamsimulator

import (
	"context"
	"errors"
	"math"
	"time"

	"github.com/weirsql/weir/internal/sleep"
	"github.com/weirsql/weir/sources/internal/source"
)

// Type is the endpoint's in a chain's DSL.
const Type = "endpoint/streamSimulator"

func init() {
	source.Register(source.Kind[config]{
		Type: Type, Label: "Stream simulator",
		Desc:     "Makes up messages at a steady rate: given rows in a loop, or the readings of random devices.",
		Defaults: func() config { return config{Rate: 10, Loop: true, Devices: 10, Seed: 1, Topic: "simulator"} },
		Prepare:  prepare,
	})
}

// config is the endpoint's configuration. The form in RuleGo's editor is built from the tags.
type config struct {
	Rate    float64              `json:"rate" label:"Rate" desc:"Messages a second, from all devices together. 0 is as fast as the chain takes them"`
	Count   int64                `json:"count" label:"Count" desc:"Stops after this many messages. 0 never stops"`
	Rows    []any                `json:"rows" label:"Rows" desc:"Sent in turn, in place of random devices. A string is sent as the text that it holds"`
	Loop    bool                 `json:"loop" label:"Loop" desc:"Starts the rows again after the last"`
	Devices int                  `json:"devices" label:"Devices" desc:"How many random devices report in turn"`
	Fields  map[string][]float64 `json:"fields" label:"Fields" desc:"What each device measures, with the lowest and the highest value, as in {\"temperature\": [15, 35]}"`
	Seed    int64                `json:"seed" label:"Seed" desc:"The same seed gives the same readings"`
	Topic   string               `json:"topic" label:"Topic" desc:"The messages' type and topic. {device} stands for the device's id"`
}

// maker appends the message with a number, which is due at a time.
type maker func(data []byte, number int64, due time.Time) (_ []byte, topic string)

// simulator is its own connection, since it has nothing to open.
type simulator struct {
	make maker
	rate float64
	// sent counts up to count.
	sent, count int64
	// began is when message number first was due.
	began time.Time
	first int64
	data  []byte
}

func prepare(c config, _ *source.Host) (_ source.Source, err error) {
	if !(c.Rate == 0 || c.Rate >= 1e-6 && c.Rate <= 1e9) || c.Count < 0 {
		return nil, errors.New("rate must be 0 or between 0.000001 and 1000000000, and count cannot be negative")
	}
	s := &simulator{rate: c.Rate, count: math.MaxInt64}
	if c.Count > 0 {
		s.count = c.Count
	}
	if len(c.Rows) == 0 {
		s.make, err = randomDevices(c)
		return s, err
	}
	if !c.Loop {
		s.count = min(s.count, int64(len(c.Rows)))
	}
	s.make, err = givenRows(c)
	return s, err
}

func (s *simulator) Connect(context.Context, []string) (source.Conn, error) {
	s.began, s.first = time.Now(), s.sent
	return s, nil
}

// mostBehind is how much a slow chain is made up for. Past that, the simulator slows down.
const mostBehind = time.Second

func (s *simulator) due(number int64, now time.Time) time.Time {
	if s.rate == 0 {
		return now
	}
	return s.began.Add(time.Duration(float64(number-s.first) / s.rate * float64(time.Second)))
}

func (s *simulator) Read(ctx context.Context, batch *source.Batch) error {
	if s.sent == s.count {
		return source.ErrFinished
	}
	now := time.Now()
	if wait := s.due(s.sent, now).Sub(now); wait > 0 {
		if err := sleep.For(ctx, max(wait, time.Millisecond)); err != nil {
			return err
		}
		now = time.Now()
	} else if wait < -mostBehind {
		s.began, s.first = now.Add(-mostBehind), s.sent
	}
	s.data = s.data[:0]
	for number := s.sent; number < s.count && !batch.Full(); number++ {
		due := s.due(number, now)
		if due.After(now) {
			break
		}
		start, topic := len(s.data), ""
		s.data, topic = s.make(s.data, number, due)
		batch.Add(source.Message{Topic: topic, Data: s.data[start:]})
	}
	return nil
}

func (s *simulator) Commit(_ context.Context, n int) error {
	s.sent += int64(n)
	return nil
}

func (*simulator) Close() error { return nil }
