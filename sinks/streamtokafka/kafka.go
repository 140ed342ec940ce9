// Package streamtokafka registers x/streamToKafka, the RuleGo node that writes rows to Kafka topics:
//
//	import _ "github.com/weirsql/weir/sinks/streamtokafka"
package streamtokafka

import (
	"errors"
	"fmt"
	"strings"

	"github.com/rulego/rulego/api/types"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirsql/weir/internal/hostpath"
	"github.com/weirsql/weir/internal/kafkaclient"
	"github.com/weirsql/weir/internal/rulehost"
	"github.com/weirsql/weir/internal/sink"
	"github.com/weirsql/weir/sinks/internal/body"
)

// Type is the node's type in a chain.
const Type = "x/streamToKafka"

type config struct {
	Server             string            `json:"server" label:"Brokers" required:"true" desc:"One or more of the cluster's brokers, as host:port, parted by commas"`
	Topic              string            `json:"topic" template:"true" label:"Topic" required:"true" desc:"It may hold ${msg.field}, which is read from each row"`
	Key                string            `json:"key" template:"true" label:"Key" desc:"Such as ${msg.device}. Records with one key go to one partition, and keep their order. For a live table, the default is its key as JSON"`
	body.Config        `json:",squash"`  //nolint:staticcheck // the option of RuleGo's decoder
	Headers            map[string]string `json:"headers" template:"true" label:"Headers" desc:"Names, each with text that may hold ${msg.field}"`
	HeadersJSON        string            `json:"headersJson" template:"true" label:"Headers as JSON" desc:"A template that gives more headers, as a JSON object of texts"`
	CreateTopics       bool              `json:"createTopics" label:"Create topics" desc:"Has the broker create a topic that is missing, if it is set to do so"`
	MaxMessageBytes    int               `json:"maxMessageBytes" label:"Largest message" desc:"Set it to the topic's max.message.bytes, if that is not Kafka's default"`
	kafkaclient.Access `json:",squash"`  //nolint:staticcheck // the option of RuleGo's decoder
}

// Kafka's own default for max.message.bytes is a little above defaultMessageBytes.
const leastMessageBytes, defaultMessageBytes, mostMessageBytes = 1 << 10, 1 << 20, 16 << 20

var kind = sink.Kind[config]{
	Type: Type, Label: "Stream to Kafka", Description: "Writes each row, or each result, as a record of a Kafka topic.",
	Defaults: config{Config: body.Config{Each: "row"}, MaxMessageBytes: defaultMessageBytes, Access: kafkaclient.Access{Mechanism: kafkaclient.Plain}},
	Prepare:  prepare, FollowsChanges: true,
}

func init() { rulehost.Register(New()) }

// New returns the node, for a component registry other than RuleGo's default one.
func New() types.Node { return kind.New() }

func prepare(c config, host sink.Host) (_ sink.Writer, err error) {
	if c.MaxMessageBytes < leastMessageBytes || c.MaxMessageBytes > mostMessageBytes {
		return nil, fmt.Errorf("maxMessageBytes is %d, and must be from %d to %d", c.MaxMessageBytes, leastMessageBytes, mostMessageBytes)
	}
	w := &writer{brokers: kafkaclient.Brokers(c.Server), createsTopics: c.CreateTopics, layout: layout{maxMessageBytes: c.MaxMessageBytes, mostRows: host.BatchSize}}
	w.layout.topic, err = parseTopic(c.Topic, host.Syntax)
	if err != nil {
		return nil, err
	}
	var keyErr, headersErr, jsonErr error
	w.layout.key, keyErr = host.Template("key", c.Key)
	w.layout.headers, headersErr = host.Pairs("headers", c.Headers)
	w.layout.headersJSON, jsonErr = host.Template("headersJson", c.HeadersJSON)
	if err := errors.Join(keyErr, headersErr, jsonErr); err != nil {
		return nil, err
	}
	if host.FollowsAlways && !w.layout.hasOwnKey() {
		return nil, errors.New("followChanges is always, so key must say which record a row replaces or deletes")
	}
	w.layout.encoder, err = body.NewFor(c.Config, host)
	if err != nil {
		return nil, err
	}
	// The files are read for each new client, so a renewed certificate needs no restart.
	w.access = func() ([]kgo.Opt, error) { return c.Options(c.Server, hostpath.Resolver(host.Config.Properties)) }
	_, err = w.access()
	return w, err
}

func parseTopic(text string, syntax sink.Syntax) (*sink.Template, error) {
	if text == "" {
		return nil, errors.New("topic is required")
	}
	topic, err := syntax.Template("topic", text)
	if err != nil {
		return nil, err
	}
	if !kafkaclient.IsTopic(strings.Join(topic.Literals, "x")) {
		return nil, fmt.Errorf("topic is %.300q, and must be %s", text, kafkaclient.TopicRule)
	}
	return topic, nil
}
