package streamtomqtt

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	paho "github.com/eclipse/paho.mqtt.golang"

	"github.com/weirsql/weir/internal/stream"
	"github.com/weirsql/weir/sinks/internal/body"
	"github.com/weirsql/weir/sinks/internal/sink"
)

// mostUnacknowledged is what Mosquitto takes at once by default. It drops a publish of QoS 2 beyond that.
const mostUnacknowledged = 20

type writer struct {
	options  func() (*paho.ClientOptions, error)
	topic    *sink.Template
	qos      byte
	retain   bool
	encoder  *body.Encoder
	mostRows int

	// client is nil until it has connected, and lost is closed when its connection breaks.
	client paho.Client
	lost   chan struct{}
}

// errHungUp may be the message's fault: a broker has no other way to refuse one, as for its size.
var errHungUp = errors.New("the broker has closed the connection")

func (w *writer) Write(ctx context.Context, batch *sink.Batch) error {
	isNew, err := w.connect(ctx)
	if err == nil {
		err = w.publish(ctx, batch)
	}
	if err == nil {
		return nil
	}
	w.Close()
	if isNew && errors.Is(err, errHungUp) {
		return &stream.SuspectError{Err: err}
	}
	return err
}

func (w *writer) connect(ctx context.Context) (isNew bool, _ error) {
	if w.client != nil && w.client.IsConnectionOpen() {
		return false, nil
	}
	options, err := w.options()
	if err != nil {
		return false, err
	}
	lost := make(chan struct{})
	client := paho.NewClient(options.SetConnectionLostHandler(func(paho.Client, error) { close(lost) }))
	connected := client.Connect()
	select {
	case <-connected.Done():
	case <-ctx.Done():
		go func() {
			connected.Wait()
			client.Disconnect(0)
		}()
		return false, fmt.Errorf("%s has not answered: %w", options.Servers[0].Host, ctx.Err())
	}
	if err := connected.Error(); err != nil {
		return false, fmt.Errorf("%s: %w", options.Servers[0].Host, err)
	}
	w.client, w.lost = client, lost
	return true, nil
}

func (w *writer) publish(ctx context.Context, batch *sink.Batch) error {
	var unacknowledged []paho.Token
	for _, part := range w.encoder.Split(batch, w.mostRows, w.topicOf) {
		payload, rows := w.encoder.Encode(part.Rows)
		if len(rows) == 0 {
			continue
		}
		if len(unacknowledged) == mostUnacknowledged {
			if err := w.await(ctx, unacknowledged[0]); err != nil {
				return err
			}
			unacknowledged = unacknowledged[1:]
		}
		unacknowledged = append(unacknowledged, w.client.Publish(part.To, w.qos, w.retain, payload))
	}
	for _, token := range unacknowledged {
		if err := w.await(ctx, token); err != nil {
			return err
		}
	}
	return nil
}

func (w *writer) await(ctx context.Context, published paho.Token) error {
	select {
	case <-published.Done():
		if published.Error() == nil {
			return nil
		}
		return fmt.Errorf("%w: %w", errHungUp, published.Error())
	case <-w.lost:
		return errHungUp
	case <-ctx.Done():
		return fmt.Errorf("the broker has not acknowledged a message: %w", ctx.Err())
	}
}

func (w *writer) topicOf(row *sink.Row) (string, error) {
	topic, err := w.topic.Expand(row, func(index int, text string) string {
		if w.topic.Fields[index].Name == "metadata."+stream.KeyTopic { // which keeps its levels
			return sink.PercentEncode(text, "+#", "$")
		}
		return sink.PercentEncode(text, "+#/", "$")
	})
	if err != nil {
		return "", err
	}
	return topic, checkTopic(topic)
}

// checkTopic refuses those for which a broker may hang up.
func checkTopic(topic string) error {
	const mostBytes = 1<<16 - 1
	isForbidden := func(r rune) bool { return unicode.IsControl(r) || unicode.Is(unicode.Noncharacter_Code_Point, r) }
	switch {
	case topic == "":
		return errors.New("topic is required")
	case strings.ContainsAny(topic, "+#"):
		return errors.New("topic cannot have the wildcards + and #")
	case len(topic) > mostBytes:
		return fmt.Errorf("the topic is longer than the limit of %d bytes", mostBytes)
	case !utf8.ValidString(topic) || strings.ContainsFunc(topic, isForbidden):
		return fmt.Errorf("the topic %.60q has a character that MQTT does not allow", topic)
	}
	return nil
}

func (w *writer) Close() {
	if w.client != nil {
		const patience = 100 // in milliseconds
		w.client.Disconnect(patience)
		w.client = nil
	}
}
