// Package streammemory registers endpoint/streamMemory, which subscribes to
// the topics that x/streamPublish nodes publish on, and that node too.
//
//	import _ "github.com/weirsql/weir/sources/streammemory"
package streammemory

import (
	"context"
	"encoding/json"
	"time"

	_ "github.com/weirsql/weir/components/streampublish" // registers itself
	"github.com/weirsql/weir/internal/bus"
	"github.com/weirsql/weir/internal/rawjson"
	"github.com/weirsql/weir/internal/topic"
	"github.com/weirsql/weir/sources/internal/source"
)

// Type is the endpoint's in a chain's DSL.
const Type = "endpoint/streamMemory"

func init() {
	source.Register(source.Kind[config]{
		Type: Type, Label: "Stream from a topic",
		Desc:      "Takes what x/streamPublish nodes publish in this host, in order, and slows them down when its chain is slow.",
		PathLabel: "Topic", PathDesc: "A topic, in which + stands for one level and a final # for any number, as in plant/+/readings",
		Defaults:  func() config { return config{} },
		Prepare:   newInbox,
		CheckPath: func(path string) error { return topic.Filter(path).Validate() },
		Matches:   func(path, name string) bool { return topic.Filter(path).Matches(name) },
	})
}

// config is the endpoint's configuration. The form in RuleGo's editor is built from the tags.
type config struct {
	KeepTopic  bool   `json:"keepTopic" label:"Keep the topic" desc:"Leaves the topic in the metadata as the publisher's message had it, such as that of MQTT"`
	MarkFloats bool   `json:"markFloats" label:"Mark floats" desc:"Writes each whole number as 21.0, unless its publisher has typedNumbers"`
	RetainBy   string `json:"retainBy" label:"Retain by" desc:"A field. The latest row for each of its values is kept for the endpoints of the same id that subscribe later"`
}

// inbox is its own connection, since it has nothing to open.
type inbox struct {
	config
	bus.Subscriber
	// A batch frees its room only as a whole, so stride keeps it to what the chain takes in about a lap.
	stride int
	readAt time.Time
}

func newInbox(c config, host *source.Host) (source.Source, error) {
	onFull := func() {
		host.Warnf("its retained rows have passed %d MiB, so an endpoint that subscribes from now on lacks the oldest", bus.MaxBytes>>20)
	}
	return &inbox{config: c, Subscriber: bus.Subscriber{RetainBy: c.RetainBy, OnFull: onFull}, stride: 1}, nil
}

const lap = 20 * time.Millisecond

func (i *inbox) Subscription() *bus.Subscriber { return &i.Subscriber }

func (i *inbox) Connect(context.Context, []string) (source.Conn, error) { return i, nil }

func (i *inbox) Read(ctx context.Context, batch *source.Batch) error {
	err := i.Next(ctx, func(m *bus.Message) bool {
		batch.Add(source.Message{Topic: m.Topic, HidesTopic: i.KeepTopic, Data: i.dataOf(m), DataType: m.DataType, Metadata: m.Metadata, Position: m.Position, Lineage: m.Lineage})
		return batch.Len() < i.stride && !batch.Full()
	})
	i.readAt = time.Now()
	return err
}

func (i *inbox) dataOf(m *bus.Message) []byte {
	if i.MarkFloats && !m.IsTyped && json.Valid(m.Data) {
		return rawjson.AppendAsFloats(nil, m.Data)
	}
	return m.Data
}

func (i *inbox) Commit(_ context.Context, n int) error {
	i.Take(n)
	switch spent := time.Since(i.readAt); {
	case spent > lap:
		i.stride = max(1, int(time.Duration(n)*lap/spent))
	case n == i.stride:
		i.stride = min(2*n, source.MaxBatch)
	}
	return nil
}

func (i *inbox) Close() error {
	i.Take(0)
	return nil
}
