// Package streammqtt registers endpoint/streamMqtt, which takes the place of RuleGo's endpoint/mqtt.
// It reads publishes in batches, acknowledges each only after the chain has taken it, and knows those that the broker sends again.
//
//	import _ "github.com/weirsql/weir/sources/streammqtt"
package streammqtt

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"github.com/weirsql/weir/internal/connect"
	"github.com/weirsql/weir/internal/hostpath"
	"github.com/weirsql/weir/sources/internal/source"
)

// Type is the endpoint's in a chain's DSL.
const Type = "endpoint/streamMqtt"

func init() {
	source.Register(source.Kind[config]{
		Type: Type, Label: "Stream from MQTT",
		Desc:      "Subscribes to MQTT topics, keeps their order, and acknowledges a message only after the chain has taken it.",
		Defaults:  func() config { return config{Server: "127.0.0.1:1883", QoS: 1, ProtocolVersion: "3.1.1"} },
		Prepare:   prepare,
		PathLabel: "Topic", PathDesc: "A topic filter, such as sensors/+/temp, sensors/# or $share/group/sensors/#",
		CheckPath: checkPath, Matches: matches, Drains: true, Queues: true,
	})
}

// config has the keys of endpoint/mqtt, and protocolVersion. The form in RuleGo's editor is built from the tags.
type config struct {
	Server       string `json:"server" label:"Server" required:"true" desc:"The broker, such as 127.0.0.1:1883, or ssl://broker:8883 for TLS"`
	Username     string `json:"username" label:"Username"`
	Password     string `json:"password" label:"Password"`
	QoS          int    `json:"qos" label:"QoS" desc:"1 or 2 has the broker keep each message until the chain has taken it. 0 can lose messages" component:"{\"type\":\"select\",\"options\":[{\"label\":\"0\",\"value\":0},{\"label\":\"1\",\"value\":1},{\"label\":\"2\",\"value\":2}]}"`
	CleanSession bool   `json:"cleanSession" label:"Clean session" desc:"Makes the broker forget what was published while the endpoint was away"`
	ClientID     string `json:"clientId" label:"Client id" desc:"The name of the session on the broker. By default one is made up, and kept with the state"`
	CAFile       string `json:"caFile" label:"CA file" desc:"The authority that signed the broker's certificate, if the system does not know it"`
	CertFile     string `json:"certFile" label:"Certificate file" desc:"For a broker that demands a certificate of its clients"`
	CertKeyFile  string `json:"certKeyFile" label:"Key file" desc:"That certificate's private key"`

	connect.TLSOptions `json:",squash"` //nolint:staticcheck // the option of RuleGo's decoder

	FullMetadata    bool   `json:"fullMetadata" label:"Full metadata" desc:"Adds each publish's qos and messageId to its topic"`
	ProtocolVersion string `json:"protocolVersion" label:"MQTT version" desc:"3.1.1, or 5, with which each user property is in the metadata as user_NAME" component:"{\"type\":\"select\",\"options\":[{\"label\":\"3.1.1\",\"value\":\"3.1.1\"},{\"label\":\"5\",\"value\":\"5\"}]}"`
}

// client is a session with a broker, through however many connections.
type client struct {
	config
	host    *source.Host
	broker  broker
	version version
	// inMemory is the store of the connections that have no folder.
	inMemory *store
	// sessionIsNew is set from when the broker says that it had no session until the store knows.
	sessionIsNew bool
}

func prepare(c config, host *source.Host) (_ source.Source, err error) {
	switch {
	case c.QoS < 0 || c.QoS > 2:
		return nil, fmt.Errorf("qos is %d, and must be 0, 1 or 2", c.QoS)
	case max(len(c.Username), len(c.Password), len(c.ClientID)) > math.MaxUint16:
		return nil, errors.New("username, password and clientId can each have at most 65535 bytes")
	}
	cl := &client{config: c, host: host, inMemory: newStore()}
	if c.ProtocolVersion == "3.1" { // which eKuiper offers
		host.Warnf("protocolVersion 3.1 is not offered, so it speaks 3.1.1")
		c.ProtocolVersion = "3.1.1"
	}
	cl.version, err = parseVersion(c.ProtocolVersion)
	if err != nil {
		return nil, err
	}
	files := connect.TLSFiles{CAFile: c.CAFile, CertFile: c.CertFile, CertKeyFile: c.CertKeyFile}
	cl.broker, err = parseBroker(c.Server, files, hostpath.Resolver(host.Properties))
	if err != nil {
		return nil, err
	}
	cl.broker.options = c.TLSOptions
	if err := c.Apply(nil); err != nil {
		return nil, err
	}
	if user := cl.broker.user; user != nil {
		password, _ := user.Password()
		cl.Username, cl.Password = user.Username(), cmp.Or(password, c.Password)
	}
	return cl, nil
}
