package streammqtt

import (
	"context"
	"errors"

	"github.com/eclipse/paho.mqtt.golang/packets"
)

// EndSession has the broker forget the session. If the broker is away, that is done before the next connection.
func (cl *client) EndSession(ctx context.Context) error {
	s, err := cl.openStore(ctx)
	if err != nil {
		return err
	}
	defer s.close()
	ended := s.session
	ended.IsEnded = true
	if err := s.replaceSession(ended); err != nil {
		return err
	}
	return cl.discardEnded(ctx, s)
}

// discardEnded connects with a clean session and hangs up, if the session has been ended and the broker may still have it.
func (cl *client) discardEnded(ctx context.Context, s *store) error {
	if !s.session.IsEnded {
		return nil
	}
	w, err := cl.broker.dial(ctx)
	if err != nil {
		return cl.describe(err)
	}
	cleaner := *cl
	cleaner.CleanSession = true
	c := newConn(&cleaner, w, s, nil)
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	defer context.AfterFunc(ctx, c.interrupt)()
	err = c.greet(ctx)
	if err == nil {
		err = packets.NewControlPacket(packets.Disconnect).Write(w)
	}
	if err != nil {
		return errors.Join(cl.describe(err), w.conn.Close())
	}
	_ = w.conn.Close() // the broker has answered, so the session is gone
	return s.replaceSession(session{GeneratedID: s.session.GeneratedID})
}
