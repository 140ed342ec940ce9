package streammqtt

import (
	"context"

	"github.com/eclipse/paho.mqtt.golang/packets"
	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir/internal/keys"
	"github.com/weirsql/weir/internal/statedir"
	"github.com/weirsql/weir/sources/internal/source"
)

// Ping reports whether the broker of an endpoint's configuration accepts a client. It takes nobody's client id, and leaves no session.
func Ping(ctx context.Context, configuration types.Configuration) error {
	cl, err := visitor(configuration)
	if err != nil {
		return err
	}
	cl.ClientID = ""
	return cl.visit(ctx, cl.inMemory)
}

// EndSession makes the broker forget the session of an endpoint that has stopped, with all that it has queued. folder is the endpoint's.
func EndSession(ctx context.Context, configuration types.Configuration, folder string) error {
	cl, err := visitor(configuration)
	if err != nil {
		return err
	}
	s := newStore()
	s.dir = statedir.At(statedir.System, folder)
	if _, exists := s.dir.Size(sessionFile); !exists {
		return nil
	}
	if err := s.loadSession(); err != nil || s.session.Name == "" {
		return err
	}
	if err := cl.visit(ctx, s); err != nil {
		return err
	}
	return s.setSession("", nil)
}

func visitor(configuration types.Configuration) (*client, error) {
	var c config
	if err := keys.Decode(configuration, &c); err != nil {
		return nil, err
	}
	c.CleanSession = true
	if c.ProtocolVersion != "5" {
		c.ProtocolVersion = "3.1.1"
	}
	prepared, err := prepare(c, &source.Host{Properties: types.NewProperties()})
	if err != nil {
		return nil, err
	}
	return prepared.(*client), nil
}

// visit connects, and leaves at once.
func (cl *client) visit(ctx context.Context, s *store) error {
	w, err := cl.broker.dial(ctx)
	if err != nil {
		return cl.describe(err)
	}
	defer w.conn.Close()
	c := newConn(cl, w, s, nil)
	defer context.AfterFunc(ctx, c.interrupt)()
	if err := c.greet(ctx); err != nil {
		return cl.describe(err)
	}
	return packets.NewControlPacket(packets.Disconnect).Write(w)
}
