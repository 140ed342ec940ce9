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

	paho "github.com/eclipse/paho.mqtt.golang"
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
	Server      string           `json:"server" label:"Server" required:"true" desc:"Such as 127.0.0.1:1883, or ssl://broker:8883 for TLS"`
	Topic       string           `json:"topic" label:"Topic" required:"true" desc:"It may hold ${msg.field}, which is read from each row"`
	QoS         int              `json:"qos" label:"QoS" desc:"0, 1 or 2. With 0, what is under way when a connection breaks is lost" component:"{\"type\":\"select\",\"options\":[{\"label\":\"0\",\"value\":0},{\"label\":\"1\",\"value\":1},{\"label\":\"2\",\"value\":2}]}"`
	Retain      bool             `json:"retain" label:"Retain" desc:"The rows of a live table that is followed are retained in any case"`
	body.Config `json:",squash"` //nolint:staticcheck // the option of RuleGo's decoder
	ClientID    string           `json:"clientId" label:"Client id" desc:"By default, a random one"`
	Username    string           `json:"username" label:"Username"`
	Password    string           `json:"password" label:"Password"`
	CAFile      string           `json:"caFile" label:"CA file" desc:"The authority that signed the server's certificate, if the system does not know it"`
	CertFile    string           `json:"certFile" label:"Certificate file" desc:"For a server that demands a certificate of its clients"`
	CertKeyFile string           `json:"certKeyFile" label:"Key file" desc:"That certificate's private key"`
}

var kind = sink.Kind[config]{
	Type: Type, Label: "Stream to MQTT", Description: "Publishes each row, or each result, to an MQTT broker.",
	Defaults: config{QoS: 1, Config: body.Config{Each: "row"}}, FollowsChanges: true, Prepare: prepare,
}

func init() { rulehost.Register(New()) }

// New returns the node, for a component registry other than RuleGo's default one.
func New() types.Node { return kind.New() }

func prepare(c config, host sink.Host) (_ sink.Writer, err error) {
	w := &writer{qos: byte(c.QoS), retain: c.Retain, mostRows: host.BatchSize}
	if c.QoS < 0 || c.QoS > 2 {
		return nil, fmt.Errorf("qos is %d, and must be 0, 1 or 2", c.QoS)
	}
	w.topic, err = sink.ParseTemplate("topic", c.Topic)
	if err != nil {
		return nil, err
	}
	if err := checkTopic(strings.Join(w.topic.Literals, "x")); err != nil {
		return nil, err
	}
	w.encoder, err = body.New(c.Config)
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
	// The files are read for each connection, so a renewed certificate needs no restart.
	w.options = func() (*paho.ClientOptions, error) {
		var encryption *tls.Config
		if isSecure {
			encryption = &tls.Config{ServerName: server.Hostname(), MinVersion: tls.VersionTLS12}
		}
		files := connect.TLSFiles{CAFile: c.CAFile, CertFile: c.CertFile, CertKeyFile: c.CertKeyFile}
		if err := files.Apply(encryption, hostpath.Resolver(host.Config.Properties)); err != nil {
			return nil, err
		}
		// Paho neither reconnects nor sends anything again. The batch comes again, which keeps its order.
		const version311 = 4
		return paho.NewClientOptions().AddBroker(server.String()).SetTLSConfig(encryption).SetProtocolVersion(version311).
			SetClientID(id).SetUsername(c.Username).SetPassword(c.Password).SetCleanSession(true).
			SetAutoReconnect(false).SetConnectTimeout(host.Timeout).SetWriteTimeout(host.Timeout), nil
	}
	_, err = w.options()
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
