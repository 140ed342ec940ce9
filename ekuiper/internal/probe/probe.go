// Package probe connects to the server that the properties of a source, a sink or a connection name, and leaves again.
package probe

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/gorilla/websocket"

	"github.com/weirsql/weir/ekuiper/internal/answer"
	"github.com/weirsql/weir/ekuiper/internal/catalog"
	"github.com/weirsql/weir/ekuiper/internal/props"
	"github.com/weirsql/weir/internal/connect"
	"github.com/weirsql/weir/internal/egress"
	"github.com/weirsql/weir/internal/keys"
	"github.com/weirsql/weir/internal/listen"
	"github.com/weirsql/weir/internal/sqlclient"
	"github.com/weirsql/weir/internal/verbatim"
	"github.com/weirsql/weir/sources/streammqtt"
)

const patience = 3 * time.Second

// ErrNoServer is the error of a type that has nothing to connect to.
var ErrNoServer = errors.New("doesn't support ping connection")

// Prober tries connections for one server.
type Prober struct {
	Data        props.Folder
	PushAddress string
}

type attempt struct {
	Prober
	*props.Reader
}

var attempts = map[string]func(attempt, context.Context) error{
	"mqtt": attempt.mqtt, "edgex": attempt.edgex, "redis": attempt.redis, "redissub": attempt.redis, "redispub": attempt.redis,
	"sql": attempt.sql, "kafka": attempt.kafka, "influx": attempt.influx, "influx2": attempt.influx, "nng": attempt.nng, "neuron": attempt.nng,
	"websocket": attempt.websocket, "httppush": attempt.listen,
}

// Knows reports whether connectors of a type have a connection.
func Knows(connector string) bool { return attempts[strings.ToLower(connector)] != nil }

// Try returns why a connector cannot connect. It reads and writes no data.
func (p Prober) Try(ctx context.Context, connector string, properties catalog.Props) error {
	if !Knows(connector) {
		return ErrNoServer
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return attempts[strings.ToLower(connector)](attempt{p, props.New(properties)}, ctx)
}

// check returns the faults of the properties that have been read, and refuses link-local addresses.
func (a attempt) check(addresses ...string) error {
	err := a.Err()
	for _, address := range addresses {
		if !strings.Contains(address, "://") {
			address = "//" + address
		}
		if u, parseErr := url.Parse(strings.TrimSpace(address)); parseErr == nil {
			err = errors.Join(err, egress.CheckHost(u.Hostname()))
		}
	}
	return err
}

func (a attempt) mqtt(ctx context.Context) error {
	server := a.Required("server")
	settings := map[string]any{"server": server, "username": a.String("username", ""), "password": a.String("password", ""), "protocolVersion": "3.1.1"}
	if fmt.Sprint(a.Value("protocolVersion")) == "5" {
		settings["protocolVersion"] = "5"
	}
	if props.IsMQTTOverTLS(server) {
		maps.Copy(settings, a.TLS(a.Data))
	}
	return a.joinBroker(ctx, server, settings)
}

func (a attempt) edgex(ctx context.Context) error {
	bus := a.EdgeXBus(a.Data)
	if bus.IsRedis {
		return a.pingRedis(ctx, bus.Address, bus.Username, bus.Password, 0)
	}
	server := bus.Protocol + "://" + bus.Address
	settings := map[string]any{"server": server, "username": bus.Username, "password": bus.Password, "protocolVersion": "3.1.1"}
	if props.IsMQTTOverTLS(server) {
		maps.Copy(settings, bus.TLS)
	}
	return a.joinBroker(ctx, server, settings)
}

func (a attempt) joinBroker(ctx context.Context, server string, settings map[string]any) error {
	if err := a.check(server); err != nil {
		return err
	}
	return answer.WithCode(answer.IO, streammqtt.Ping(ctx, verbatim.ProtectAll(settings)))
}

func (a attempt) redis(ctx context.Context) error {
	address := cmp.Or(a.String("addr", ""), a.String("address", "localhost:6379"))
	database, _ := strconv.Atoi(a.String("datasource", "")) // a lookup table's
	return a.pingRedis(ctx, address, a.String("username", ""), a.String("password", ""), a.Int("db", database))
}

// unconfined takes a path as it is, since the properties have been confined as they were read.
func unconfined(path string) (string, error) { return path, nil }

func (a attempt) sql(ctx context.Context) error {
	driver, dsn := a.Database(a.Data)
	if err := a.check(a.String("dburl", ""), a.String("url", "")); err != nil {
		return err
	}
	client, err := sqlclient.New(sqlclient.Config{Driver: driver, DSN: dsn, Resolve: unconfined, Connections: 1, Timeout: patience})
	if err != nil {
		return err
	}
	db := client.Open()
	defer db.Close()
	return db.PingContext(ctx)
}

func (a attempt) encryption() (*tls.Config, error) {
	var files connect.TLSFiles
	var options connect.TLSOptions
	config, settings := new(tls.Config), verbatim.ProtectAll(a.TLS(a.Data))
	if err := cmp.Or(keys.Decode(settings, &files), keys.Decode(settings, &options)); err != nil {
		return nil, err
	}
	return config, errors.Join(files.Apply(config, unconfined), options.Apply(config))
}

func (a attempt) influx(ctx context.Context) error {
	address, token := a.Required("addr"), a.String("token", "")
	config, err := a.encryption()
	if err := cmp.Or(err, a.check(address)); err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.TrimSuffix(address, "/")+"/ping", nil)
	if err != nil {
		return errors.New("addr must be a URL such as http://127.0.0.1:8086")
	}
	request.Header.Set("Authorization", "Token "+token)
	transport := &http.Transport{TLSClientConfig: config, DisableKeepAlives: true}
	egress.Guard(transport)
	response, err := transport.RoundTrip(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusMultipleChoices {
		return fmt.Errorf("%s answers %s", request.URL.Host, response.Status)
	}
	return nil
}

func (a attempt) nng(ctx context.Context) error {
	scheme, address, _ := strings.Cut(a.Required("url"), "://")
	network := map[string]string{"tcp": "tcp", "ipc": "unix"}[scheme]
	if err := a.check(); err != nil || network == "" {
		return cmp.Or(err, errors.New("url must start with tcp:// or ipc://"))
	}
	dialer := new(net.Dialer)
	if network == "tcp" {
		dialer = egress.Dialer()
	}
	connection, err := dialer.DialContext(ctx, network, address)
	if err != nil {
		return err
	}
	return connection.Close()
}

func (a attempt) websocket(ctx context.Context) error {
	address := a.String("addr", "")
	if address == "" {
		return a.listen(ctx)
	}
	config, err := a.encryption()
	target := a.String("scheme", "ws") + "://" + address + cmp.Or(a.String("path", ""), a.String("datasource", "/"))
	if err := cmp.Or(err, a.check(address)); err != nil {
		return err
	}
	dialer := websocket.Dialer{NetDialContext: egress.Dialer().DialContext, TLSClientConfig: config}
	connection, _, err := dialer.DialContext(ctx, target, nil)
	if err != nil {
		return err
	}
	return connection.Close()
}

// listen reports whether the listener for pushes is open, or can be.
func (a attempt) listen(context.Context) error {
	path := "/probe/" + strconv.FormatInt(time.Now().UnixNano(), 36)
	served, err := listen.Serve(listen.Route{Address: a.PushAddress, Method: http.MethodOptions, Path: path, Handler: http.NotFoundHandler()})
	if err == nil {
		served.Close()
	}
	return err
}
