// Package streamtoneuron registers x/streamToNeuron, the RuleGo node that writes tags through Neuron's eKuiper plugin:
//
//	import _ "github.com/weirsql/weir/sinks/streamtoneuron"
package streamtoneuron

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir/internal/hub"
	"github.com/weirsql/weir/internal/neuron"
	"github.com/weirsql/weir/internal/rawjson"
	"github.com/weirsql/weir/internal/rulehost"
	"github.com/weirsql/weir/internal/sink"
)

// Type is the node's type in a chain.
const Type = "x/streamToNeuron"

type config struct {
	Server    string   `json:"server" label:"Server" desc:"Where the plugin listens: tcp://host:port or ipc://path"`
	NodeName  string   `json:"nodeName" template:"true" label:"Neuron node" desc:"It may hold ${msg.field}, which is read from each row" component:"{\"requiredUnless\":\"raw\"}"`
	GroupName string   `json:"groupName" template:"true" label:"Neuron group" desc:"It may hold ${msg.field}, which is read from each row" component:"{\"requiredUnless\":\"raw\"}"`
	Tags      []string `json:"tags" template:"true" label:"Tags" desc:"The columns to write, each to the tag of its name. By default, all"`
	Raw       bool     `json:"raw" label:"Raw" desc:"Sends each row as it is, since it is already a request of Neuron's"`
}

var kind = sink.Kind[config]{
	Type: Type, Label: "Stream to Neuron", Description: "Writes the columns of each row to the tags of a device, through Neuron.",
	Defaults: config{Server: neuron.DefaultServer}, Prepare: prepare,
}

func init() { rulehost.Register(New()) }

// New returns the node, for a component registry other than RuleGo's default one.
func New() types.Node { return kind.New() }

func prepare(c config, host sink.Host) (_ sink.Writer, err error) {
	switch {
	case c.Raw && (c.NodeName != "" || c.GroupName != "" || len(c.Tags) > 0):
		return nil, errors.New("nodeName, groupName and tags cannot go with raw, since each row then names its own")
	case !c.Raw && (c.NodeName == "" || c.GroupName == ""):
		return nil, errors.New("nodeName and groupName are required, unless raw is set")
	}
	w := &writer{isRaw: c.Raw}
	keys := []string{"nodeName", "groupName", "tags"}
	for i, text := range append([]string{c.NodeName, c.GroupName}, c.Tags...) {
		name, err := host.Template(keys[min(i, len(keys)-1)], text)
		if err != nil {
			return nil, err
		}
		w.names = append(w.names, name)
	}
	w.Spec, err = neuron.Spec(c.Server, host.Config.Properties)
	return w, err
}

type writer struct {
	hub.Sender[*neuron.Pipe]
	isRaw bool
	// names are those of the node, the group and any tags.
	names []*sink.Template
}

// request is what the plugin takes.
type request struct {
	Group string `json:"group_name"`
	Node  string `json:"node_name"`
	Tags  []tag  `json:"tags"`
}

type tag struct {
	Name  string          `json:"tag_name"`
	Value json.RawMessage `json:"value"`
}

func (w *writer) Write(ctx context.Context, batch *sink.Batch) error {
	return w.Send(ctx, func(_ *hub.Hub, c *hub.Connection[*neuron.Pipe]) error {
		for row := range batch.Accepted {
			var message []byte
			message, row.Refusal = w.encode(row)
			if row.Refusal != nil {
				continue
			}
			if err := c.Wire.Send(message); err != nil {
				batch.FailedAt(row.Message)
				return err
			}
		}
		return nil
	})
}

const firstTag = 2

var errNoTags = errors.New("the row has a value for none of the tags")

func (w *writer) encode(row *sink.Row) (_ []byte, err error) {
	if w.isRaw {
		return row.JSON, nil
	}
	names := make([]string, len(w.names))
	for i, name := range w.names {
		if i == firstTag { // a tag is named by the row that holds its value, however that was shaped or grouped
			row = &sink.Row{JSON: row.JSON, Message: row.Message}
		}
		names[i], err = name.Expand(row, sink.Unescaped)
		if err != nil {
			return nil, err
		}
	}
	r := request{Node: names[0], Group: names[1], Tags: tagsOf(row, names[firstTag:])}
	if len(r.Tags) == 0 {
		return nil, errNoTags
	}
	return json.Marshal(r)
}

// tagsOf leaves out the columns that are NULL or missing. With no names it takes all.
func tagsOf(row *sink.Row, names []string) (tags []tag) {
	for _, name := range names {
		if value := row.Field(name); value != nil {
			tags = append(tags, tag{name, value})
		}
	}
	if len(names) > 0 {
		return tags
	}
	for name, value := range rawjson.Members(row.JSON) {
		if value[0] != 'n' {
			tags = append(tags, tag{name, value})
		}
	}
	return tags
}
