// Package streamtoredischannel registers x/streamToRedisChannel, the RuleGo node that publishes rows on a channel of Redis:
//
//	import _ "github.com/weirsql/weir/sinks/streamtoredischannel"
package streamtoredischannel

import (
	"context"
	"errors"

	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir/internal/redisclient"
	"github.com/weirsql/weir/internal/redissink"
	"github.com/weirsql/weir/internal/rulehost"
	"github.com/weirsql/weir/internal/sink"
	"github.com/weirsql/weir/sinks/internal/body"
)

// Type is the node's type in a chain.
const Type = "x/streamToRedisChannel"

type config struct {
	redissink.Server `json:",squash"` //nolint:staticcheck // the option of RuleGo's decoder
	Channel          string           `json:"channel" template:"true" label:"Channel" required:"true" desc:"It may hold ${msg.field}, which is read from each row"`
	body.Config      `json:",squash"` //nolint:staticcheck // likewise
}

var kind = sink.Kind[config]{
	Type: Type, Label: "Stream to a Redis channel", Description: "Publishes each row, or each result, on a channel of Redis.",
	Defaults: config{Config: body.Config{Each: sink.EachRow}}, SecretKeys: redissink.SecretKeys, Timeout: "10s", Prepare: prepare,
}

func init() { rulehost.Register(New()) }

// New returns the node, for a component registry other than RuleGo's default one.
func New() types.Node { return kind.New() }

func prepare(c config, host sink.Host) (_ sink.Writer, err error) {
	if c.Channel == "" {
		return nil, errors.New("channel is required")
	}
	w := &writer{mostRows: host.BatchSize}
	w.channel, err = host.Template("channel", c.Channel)
	if err != nil {
		return nil, err
	}
	w.encoder, err = body.NewFor(c.Config, host)
	if err != nil {
		return nil, err
	}
	w.client, err = c.Client(host)
	return w, err
}

type writer struct {
	client   *redisclient.Client
	channel  *sink.Template
	encoder  *body.Encoder
	mostRows int
}

func (w *writer) Write(ctx context.Context, batch *sink.Batch) error {
	var commands []redissink.Command
	for _, part := range w.encoder.Split(batch, w.mostRows, w.channelOf) {
		if payload, rows := w.encoder.Encode(part.Rows); len(rows) > 0 {
			commands = append(commands, redissink.Command{Args: []any{"publish", part.To, string(payload)}, Rows: rows})
		}
	}
	return redissink.Pipeline(ctx, w.client, batch, commands)
}

func (w *writer) channelOf(row *sink.Row) (string, error) {
	return w.channel.Expand(row, sink.Unescaped)
}

func (w *writer) Close() { w.client.Close() }
