// Package streamtolog registers x/streamToLog, the RuleGo node that writes rows to the host's log:
//
//	import _ "github.com/weirsql/weir/sinks/streamtolog"
package streamtolog

import (
	"context"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir/internal/rulehost"
	"github.com/weirsql/weir/internal/sink"
	"github.com/weirsql/weir/sinks/internal/body"
)

// Type is the node's type in a chain.
const Type = "x/streamToLog"

type config struct {
	Discard     bool             `json:"discard" label:"Discard" desc:"Counts the rows, and logs nothing"`
	body.Config `json:",squash"` //nolint:staticcheck // the option of RuleGo's decoder
}

var kind = sink.Kind[config]{
	Type: Type, Label: "Stream to the log", Description: "Writes each row, or each result, to the host's log.",
	Defaults: config{Config: body.Config{Each: sink.EachResult}}, Prepare: prepare,
}

func init() { rulehost.Register(New()) }

// New returns the node, for a component registry other than RuleGo's default one.
func New() types.Node { return kind.New() }

type writer struct {
	host     sink.Host
	discards bool
	encoder  *body.Encoder
}

func prepare(c config, host sink.Host) (sink.Writer, error) {
	encoder, err := body.NewFor(c.Config, host)
	return &writer{host: host, discards: c.Discard, encoder: encoder}, err
}

func (w *writer) Write(_ context.Context, batch *sink.Batch) error {
	if w.discards {
		return nil
	}
	for _, part := range w.encoder.Split(batch, w.host.BatchSize, func(*sink.Row) (string, error) { return "", nil }) {
		if content, rows := w.encoder.Encode(part.Rows); len(rows) > 0 {
			w.log(content)
		}
	}
	return nil
}

// log quotes a body that could pass for several lines, or steer a terminal.
func (w *writer) log(content []byte) {
	if take, isDiverted := diversions.Load(w.host.ChainID()); isDiverted {
		take.(func([]byte))(content)
		return
	}
	text := string(content)
	if !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl) {
		text = strconv.Quote(text)
	}
	if logger := w.host.Config.Logger; logger != nil {
		logger.Infof("sink result for rule %s: %s", w.host.ChainID(), text)
	}
}

func (w *writer) Close() {}
