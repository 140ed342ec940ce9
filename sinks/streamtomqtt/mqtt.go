// Package streamtomqtt registers x/streamToMqtt, the RuleGo node that publishes rows to an MQTT broker:
//
//	import _ "github.com/weirsql/weir/sinks/streamtomqtt"
package streamtomqtt

import (
	"cmp"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"

	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir/internal/connect"
	"github.com/weirsql/weir/internal/hostpath"
	"github.com/weirsql/weir/internal/rulehost"
	"github.com/weirsql/weir/internal/sink"
	"github.com/weirsql/weir/sinks/internal/body"
)

// Type is the node's type in a chain.
const Type = "x/streamToMqtt"

type config struct {
	Server             string            `json:"server" label:"Server" required:"true" desc:"Such as 127.0.0.1:1883, or ssl://broker:8883 for TLS"`
	Topic              string            `json:"topic" template:"true" label:"Topic" required:"true" desc:"It may hold ${msg.field}, which is read from each row"`
	QoS                int               `json:"qos" label:"QoS" desc:"0, 1 or 2. With 0, what is under way when a connection breaks is lost" component:"{\"type\":\"select\",\"options\":[{\"label\":\"0\",\"value\":0},{\"label\":\"1\",\"value\":1},{\"label\":\"2\",\"value\":2}]}"`
	Retain             bool              `json:"retain" label:"Retain" desc:"The rows of a live table that is followed are retained in any case"`
	body.Config        `json:",squash"`  //nolint:staticcheck // the option of RuleGo's decoder
	ProtocolVersion    string            `json:"protocolVersion" label:"Protocol version" component:"{\"type\":\"select\",\"options\":[{\"label\":\"3.1\",\"value\":\"3.1\"},{\"label\":\"3.1.1\",\"value\":\"3.1.1\"},{\"label\":\"5\",\"value\":\"5\"}]}"`
	UserProperties     map[string]string `json:"userProperties" template:"true" label:"User properties" desc:"For MQTT 5: names, each with text that may hold ${msg.field}"`
	ClientID           string            `json:"clientId" label:"Client id" desc:"By default, a random one"`
	Username           string            `json:"username" label:"Username"`
	Password           string            `json:"password" label:"Password"`
	CAFile             string            `json:"caFile" label:"CA file" desc:"The authority that signed the server's certificate, if the system does not know it"`
	CertFile           string            `json:"certFile" label:"Certificate file" desc:"For a server that demands a certificate of its clients"`
	CertKeyFile        string            `json:"certKeyFile" label:"Key file" desc:"That certificate's private key"`
	connect.TLSOptions `json:",squash"`  //nolint:staticcheck // the option of RuleGo's decoder
}

var kind = sink.Kind[config]{
	Type: Type, Label: "Stream to MQTT", Description: "Publishes each row, or each result, to an MQTT broker.",
	Defaults: config{QoS: 1, ProtocolVersion: "3.1.1", Config: body.Config{Each: "row"}}, FollowsChanges: true, Prepare: prepare,
}

func init() { rulehost.Register(New()) }

// New returns the node, for a component registry other than RuleGo's default one.
func New() types.Node { return kind.New() }

func prepare(c config, host sink.Host) (_ sink.Writer, err error) {
	w := &writer{qos: byte(c.QoS), retain: c.Retain, mostRows: host.BatchSize}
	if c.QoS < 0 || c.QoS > 2 {
		return nil, fmt.Errorf("qos is %d, and must be 0, 1 or 2", c.QoS)
	}
	w.topic, err = host.Template("topic", c.Topic)
	if err != nil {
		return nil, err
	}
	if err := checkTopic(strings.Join(w.topic.Literals, "x")); err != nil {
		return nil, err
	}
	w.encoder, err = body.NewFor(c.Config, host)
	if err != nil {
		return nil, err
	}
	version := map[string]uint{"3.1": version31, "3.1.1": version311, "5": version5}[c.ProtocolVersion]
	if version == 0 {
		return nil, fmt.Errorf("protocolVersion is %q, and must be 3.1, 3.1.1 or 5", c.ProtocolVersion)
	}
	if len(c.UserProperties) > 0 && version != version5 {
		return nil, errors.New("userProperties needs the protocolVersion 5")
	}
	w.properties, err = host.Pairs("userProperties", c.UserProperties)
	if err != nil {
		return nil, err
	}
	server, isSecure, err := parseServer(c.Server)
	if err != nil {
		return nil, err
	}
	if server.User != nil {
		password, _ := server.User.Password()
		c.Username, c.Password = cmp.Or(c.Username, server.User.Username()), cmp.Or(c.Password, password)
		server.User = nil
	}
	const idLength = 16 // with the prefix, within the 23 bytes that every broker takes
	id := cmp.Or(c.ClientID, "weir"+rand.Text()[:idLength])
	w.access = access{server: server, version: version, id: id, username: c.Username, password: c.Password, timeout: host.Timeout}
	w.access.encryption = func() (encryption *tls.Config, _ error) {
		if isSecure {
			encryption = &tls.Config{ServerName: server.Hostname(), MinVersion: tls.VersionTLS12}
		}
		files := connect.TLSFiles{CAFile: c.CAFile, CertFile: c.CertFile, CertKeyFile: c.CertKeyFile}
		return encryption, cmp.Or(files.Apply(encryption, hostpath.Resolver(host.Config.Properties)), c.Apply(encryption))
	}
	_, err = w.access.encryption()
	return w, err
}

// parseServer's errors do not quote the address, which may hold a password.
func parseServer(text string) (server *url.URL, isSecure bool, err error) {
	if !strings.Contains(text, "://") {
		text = "tcp://" + text
	}
	server, err = url.Parse(text)
	if err != nil || server.Host == "" {
		return nil, false, errors.New("server must be an address such as 127.0.0.1:1883 or ssl://broker:8883")
	}
	host := cmp.Or(server.Hostname(), "127.0.0.1")
	switch server.Scheme {
	case "tcp", "mqtt":
		server.Host = net.JoinHostPort(host, cmp.Or(server.Port(), "1883"))
	case "ssl", "tls", "mqtts", "mqtt+ssl", "tcps":
		server.Host, isSecure = net.JoinHostPort(host, cmp.Or(server.Port(), "8883")), true
	case "ws", "wss":
		isSecure = server.Scheme == "wss"
	default:
		return nil, false, fmt.Errorf("server has the scheme %q, which must be tcp, ssl, ws or wss", server.Scheme)
	}
	return server, isSecure, nil
}
