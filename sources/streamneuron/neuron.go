// Package streamneuron registers endpoint/streamNeuron, which reads the NNG socket of Neuron's eKuiper plugin.
//
//	import _ "github.com/weirsql/weir/sources/streamneuron"
package streamneuron

import (
	"github.com/weirsql/weir/internal/neuron"
	"github.com/weirsql/weir/sources/internal/inbox"
	"github.com/weirsql/weir/sources/internal/source"
)

// Type is the endpoint's in a chain's DSL.
const Type = "endpoint/streamNeuron"

func init() {
	source.Register(source.Kind[config]{
		Type: Type, Label: "Neuron source",
		Desc:     "Reads the tags that Neuron's eKuiper plugin sends over its NNG socket.",
		Defaults: func() config { return config{Server: neuron.DefaultServer} },
		Prepare: func(c config, host *source.Host) (source.Source, error) {
			spec, err := neuron.Spec(c.Server, host.Properties)
			return inbox.Of(host, spec), err
		},
		Drains: true,
	})
}

// config is the endpoint's configuration. The form in RuleGo's editor is built from the tags.
type config struct {
	Server string `json:"server" label:"Server" desc:"Where the plugin listens: tcp://host:port or ipc://path"`
}
