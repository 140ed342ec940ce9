package streammqtt

import (
	"context"

	"github.com/eclipse/paho.mqtt.golang/packets"
	"github.com/rulego/rulego/api/types"

	configkeys "github.com/weirsql/weir/internal/keys"
	"github.com/weirsql/weir/sources/internal/source"
)

// Ping reports whether the broker of an endpoint's configuration accepts a client. It takes nobody's client id, and leaves no session.
func Ping(ctx context.Context, configuration types.Configuration) error {
	var c config
	if err := configkeys.Decode(configuration, &c); err != nil {
		return err
	}
	c.ClientID, c.CleanSession = "", true
	prepared, err := prepare(c, &source.Host{Properties: types.NewProperties()})
	if err != nil {
		return err
	}
	cl := prepared.(*client)
	w, err := cl.broker.dial(ctx)
	if err != nil {
		return cl.describe(err)
	}
	defer w.conn.Close()
	visitor := newConn(cl, w, cl.inMemory, nil)
	defer context.AfterFunc(ctx, visitor.interrupt)()
	if err := visitor.greet(ctx); err != nil {
		return cl.describe(err)
	}
	return packets.NewControlPacket(packets.Disconnect).Write(w)
}
