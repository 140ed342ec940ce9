package streammqtt

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"

	paho "github.com/eclipse/paho.mqtt.golang"
	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir/internal/connect"
)

// broker is where to connect, by the schemes that endpoint/mqtt takes.
type broker struct {
	network, address string
	// websocket is the URL for ws and wss.
	websocket string
	user      *url.Userinfo

	// serverName is empty without TLS.
	serverName string
	files      connect.TLSFiles
	options    connect.TLSOptions
	resolve    connect.Resolver
}

func parseBroker(server string, files connect.TLSFiles, resolve connect.Resolver) (broker, error) {
	if strings.HasPrefix(server, types.NodeConfigurationPrefixInstanceId) {
		return broker{}, errors.New("server cannot be a ref://, because the endpoint needs a connection of its own")
	}
	if !strings.Contains(server, "://") {
		server = "tcp://" + server
	}
	u, err := url.Parse(server)
	if err != nil || u.Host == "" && (u.Scheme != "unix" || u.Path == "") { // the error would quote any password
		return broker{}, errors.New("server must be an address such as 127.0.0.1:1883 or ssl://broker:8883")
	}
	host := cmp.Or(u.Hostname(), "127.0.0.1")
	b := broker{network: "tcp", address: u.Host, user: u.User, files: files, resolve: resolve}
	u.User = nil
	switch u.Scheme {
	case "tcp", "mqtt":
		b.address = net.JoinHostPort(host, cmp.Or(u.Port(), "1883"))
	case "ssl", "tls", "mqtts", "mqtt+ssl", "tcps":
		b.address, b.serverName = net.JoinHostPort(host, cmp.Or(u.Port(), "8883")), host
	case "ws":
		b.websocket = u.String()
	case "wss":
		b.websocket, b.serverName = u.String(), host
	case "unix":
		b.network, b.address = "unix", u.Host+u.Path
	default:
		return broker{}, fmt.Errorf("server has the scheme %q, which must be tcp, ssl, ws, wss or unix", u.Scheme)
	}
	_, err = b.tlsConfig()
	if err != nil && b.serverName == "" {
		err = fmt.Errorf("%w: start server with ssl://", err)
	}
	return b, err
}

// tlsConfig reads the files each time, so a renewed certificate needs no restart.
func (b *broker) tlsConfig() (config *tls.Config, err error) {
	if b.serverName != "" {
		config = &tls.Config{ServerName: b.serverName, MinVersion: tls.VersionTLS12}
	}
	return config, cmp.Or(b.files.Apply(config, b.resolve), b.options.Apply(config))
}

func (b *broker) dial(ctx context.Context) (*wire, error) {
	config, err := b.tlsConfig()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if b.websocket != "" {
		return b.dialWebsocket(ctx, config)
	}
	conn, err := new(net.Dialer).DialContext(ctx, b.network, b.address)
	if err != nil {
		return nil, err
	}
	s := newSocket(conn)
	s.limitUnsent()
	if config == nil {
		return newWire(s, s), nil
	}
	secure := tls.Client(s, config)
	if err := secure.HandshakeContext(ctx); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return newWire(secure, s), nil
}

// dialWebsocket leaves Paho's dial behind when ctx is done, since that takes no context and would hold up a stop.
func (b *broker) dialWebsocket(ctx context.Context, config *tls.Config) (*wire, error) {
	var conn net.Conn
	dialled := make(chan error)
	go func() {
		var err error
		conn, err = paho.NewWebsocket(b.websocket, config, patience, nil, nil)
		select {
		case dialled <- err:
		case <-ctx.Done():
			if err == nil {
				_ = conn.Close() // nothing was sent
			}
		}
	}()
	select {
	case err := <-dialled:
		return newWire(conn, nil), err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
