package streamtomqtt

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	paho "github.com/eclipse/paho.mqtt.golang"

	"github.com/weirsql/weir/internal/sink"
	"github.com/weirsql/weir/internal/stream"
	"github.com/weirsql/weir/sinks/internal/body"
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
	// unfinished is the message at which the last failure came.
	unfinished attempt
}

// attempt remembers what the broker has had of a message, so that the next attempt goes on from there.
type attempt struct {
	digest sink.Digest
	// settled counts its publishes that were acknowledged or refused, and refused has the numbers of the latter.
	settled int
	refused map[int]bool
	// hangUps counts those that the next publish has met.
	hangUps int
}

// publication is one that has been sent, as the one with a number among those of its message.
type publication struct {
	token   paho.Token
	message *sink.Message
	number  int
}

// A broker has no way to refuse a publish, as for its size, but to hang up. One that meets that so often, by itself, is at fault.
const mostHangUps = 4

var (
	errHungUp  = errors.New("the broker has closed the connection")
	errRefused = errors.New("the broker closes the connection whenever this is published, as it does if that is too large or not allowed")
)

func (w *writer) Write(ctx context.Context, batch *sink.Batch) error {
	if err := w.connect(ctx); err != nil {
		return err
	}
	failed, err := w.publish(ctx, batch)
	if err != nil {
		w.Close()
		w.remember(failed, errors.Is(err, errHungUp))
		batch.FailedAt(failed.message)
	}
	return err
}

func (w *writer) remember(failed publication, isHangUp bool) {
	u := &w.unfinished
	if digest := failed.message.Digest(); u.refused == nil || digest != u.digest {
		*u = attempt{digest: digest, refused: map[int]bool{}}
	}
	if failed.number != u.settled {
		u.settled, u.hangUps = failed.number, 0
	}
	if isHangUp {
		u.hangUps++
	}
	if u.hangUps == mostHangUps {
		u.refused[u.settled] = true
		u.settled, u.hangUps = u.settled+1, 0
	}
}

func (w *writer) connect(ctx context.Context) error {
	if w.client != nil && w.client.IsConnectionOpen() {
		return nil
	}
	options, err := w.options()
	if err != nil {
		return err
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
		return fmt.Errorf("%s has not answered: %w", options.Servers[0].Host, ctx.Err())
	}
	if err := connected.Error(); err != nil {
		return fmt.Errorf("%s: %w", options.Servers[0].Host, err)
	}
	w.client, w.lost = client, lost
	return nil
}

// publish returns the first publication that was not acknowledged, with the error.
func (w *writer) publish(ctx context.Context, batch *sink.Batch) (failed publication, _ error) {
	var unacknowledged []publication
	awaitAllBut := func(count int) error {
		for ; len(unacknowledged) > count; unacknowledged = unacknowledged[1:] {
			if err := w.await(ctx, unacknowledged[0].token); err != nil {
				return err
			}
		}
		return nil
	}
	var next publication
	isResumed, hasResumed := false, false
	for _, part := range w.encoder.Split(batch, w.mostRows, w.topicOf) {
		next.number++
		if message := part.Rows[0].Message; message != next.message {
			next = publication{message: message}
			isResumed = !hasResumed && w.unfinished.refused != nil && message.Digest() == w.unfinished.digest
			hasResumed = hasResumed || isResumed
		}
		payload, rows := w.encoder.Encode(part.Rows)
		if isResumed && w.unfinished.refused[next.number] {
			for _, row := range rows {
				row.Refusal = errRefused
			}
		}
		if len(rows) == 0 || isResumed && next.number < w.unfinished.settled {
			continue
		}
		next.token = w.client.Publish(part.To, w.qos, w.retain || next.message.IsFollowed, payload)
		unacknowledged = append(unacknowledged, next)
		room := mostUnacknowledged - 1
		if isResumed && next.number == w.unfinished.settled { // so that a hang-up can only be this one's doing
			room = 0
		}
		if err := awaitAllBut(room); err != nil {
			return unacknowledged[0], err
		}
	}
	if err := awaitAllBut(0); err != nil {
		return unacknowledged[0], err
	}
	if hasResumed {
		w.unfinished = attempt{}
	}
	return publication{}, nil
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
