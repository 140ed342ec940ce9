package streamtomqtt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/eclipse/paho.golang/packets"

	"github.com/weirsql/weir/internal/sink"
	"github.com/weirsql/weir/internal/stream"
	"github.com/weirsql/weir/sinks/internal/body"
)

type writer struct {
	access     access
	topic      *sink.Template
	properties *sink.Pairs
	qos        byte
	retain     bool
	encoder    *body.Encoder
	mostRows   int

	// client is nil until it has connected.
	client client
	// unfinished is the message at which the last failure came.
	unfinished attempt
	round      round
	quota      quota
}

// attempt remembers what the broker has had of a message, so that the next attempt goes on from there.
// Where bodies are gathered, a whole batch counts as its first message.
type attempt struct {
	digest sink.Digest
	// settled counts its publishes that were acknowledged or refused, and refused has the causes of the latter by their numbers.
	settled int
	refused map[int]error
	// hangUps counts those that the next publish has met.
	hangUps int
}

// publication is the one with a number among those of its message.
type publication struct {
	rows    []*sink.Row
	message *sink.Message
	number  int
	// refusedBefore has the reasons for which the broker has refused earlier ones of the message, by their numbers.
	refusedBefore map[int]error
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
		w.remember(w.digestOf(batch, failed.message), failed, errors.Is(err, errHungUp))
		batch.FailedAt(failed.message)
	}
	return err
}

func (w *writer) digestOf(batch *sink.Batch, message *sink.Message) sink.Digest {
	if !w.encoder.Gathers {
		return message.Digest()
	}
	_, digest := batch.Identify()
	return digest
}

func (w *writer) remember(digest sink.Digest, failed publication, isHangUp bool) {
	u := &w.unfinished
	if u.refused == nil || digest != u.digest {
		*u = attempt{digest: digest, refused: map[int]error{}}
	}
	maps.Copy(u.refused, failed.refusedBefore)
	if failed.number != u.settled {
		u.settled, u.hangUps = failed.number, 0
	}
	if isHangUp {
		u.hangUps++
	}
	if u.hangUps == mostHangUps {
		u.refused[u.settled] = errRefused
		u.settled, u.hangUps = u.settled+1, 0
		w.quota.restore()
	}
}

func (w *writer) connect(ctx context.Context) (err error) {
	w.quota.isFresh = w.client == nil || !w.client.isOpen()
	if !w.quota.isFresh {
		return nil
	}
	w.Close()
	w.client, err = w.access.connect(ctx)
	if err != nil {
		w.quota.restore()
	}
	return err
}

// publish returns the first publication that was not acknowledged, with the error.
func (w *writer) publish(ctx context.Context, batch *sink.Batch) (failed publication, _ error) {
	w.round.reset() // which a panic may have left
	var next publication
	isResumed, hasResumed := false, false
	for _, part := range w.encoder.SplitWith(batch, w.mostRows, w.topicOf, w.propertiesOf) {
		next.number++
		message := part.Rows[0].Message
		if w.encoder.Gathers {
			message = batch.Rows[0].Message
		}
		if message != next.message {
			next = publication{message: message}
			isResumed = !hasResumed && w.unfinished.refused != nil && w.digestOf(batch, message) == w.unfinished.digest
			hasResumed = hasResumed || isResumed
		}
		payload, rows := w.encoder.Encode(part.Rows)
		if cause := w.unfinished.refused[next.number]; isResumed && cause != nil {
			for _, row := range rows {
				row.Refusal = cause
			}
		}
		if len(rows) == 0 || isResumed && next.number < w.unfinished.settled {
			continue
		}
		next.rows = rows
		w.round.publications = append(w.round.publications, next)
		w.round.packets = append(w.round.packets, packet{
			topic: part.To, payload: payload, qos: w.qos, retain: w.retain || rows[0].Message.IsFollowed, names: w.properties.Names, values: part.Values,
		})
		w.round.bytes += len(payload)
		endsRound := isResumed && next.number == w.unfinished.settled || w.access.version == version5 // so that a failure can only be this one's doing
		if endsRound || len(w.round.packets) >= w.quota.most(w.qos) || w.round.bytes >= mostRoundBytes {
			if failed, err := w.sendRound(ctx); err != nil {
				return failed, err
			}
		}
		if cause := rows[0].Refusal; cause != nil {
			if next.refusedBefore == nil {
				next.refusedBefore = map[int]error{}
			}
			next.refusedBefore[next.number] = cause
		}
	}
	if failed, err := w.sendRound(ctx); err != nil {
		return failed, err
	}
	if hasResumed {
		w.unfinished = attempt{}
	}
	return publication{}, nil
}

// sendRound returns the first publication that was not acknowledged, with the error. In MQTT 5 a round has only one.
func (w *writer) sendRound(ctx context.Context) (failed publication, _ error) {
	if len(w.round.packets) == 0 {
		return publication{}, nil
	}
	defer w.round.reset()
	done, err := w.client.publish(ctx, w.round.packets)
	if err == nil {
		w.quota.noteSuccess(len(w.round.packets))
		return publication{}, nil
	}
	if w.qos > 0 && errors.Is(err, errHungUp) {
		w.quota.noteHangUp(len(w.round.packets))
	}
	failed = w.round.publications[done]
	return failed, w.refuseFor(err, &failed)
}

// refuseFor refuses the rows of a publication if the broker's reason is about them. One about a topic that all rows share is an outage.
func (w *writer) refuseFor(err error, p *publication) error {
	var reason reasonError
	if !errors.As(err, &reason) {
		return err
	}
	isTopics := reason.code == packets.PubackNotAuthorized || reason.code == packets.PubackTopicNameInvalid
	if reason.code != packets.PubackPayloadFormatInvalid && (!isTopics || len(w.topic.Fields) == 0) {
		return err
	}
	for _, row := range p.rows {
		row.Refusal = err
	}
	return nil
}

func (w *writer) propertiesOf(row *sink.Row) ([]string, error) {
	values, err := w.properties.Values(row)
	for i, value := range values {
		err = cmp.Or(err, checkText("the user property "+w.properties.Names[i], value))
	}
	return values, err
}

var escapeWildcards = strings.NewReplacer("+", "%2B", "#", "%23")

// escapeKeepingLevels keeps a row's text from being a wildcard, or from starting one of the broker's own topics.
func escapeKeepingLevels(before []byte, text string) string {
	if len(before) == 0 && strings.HasPrefix(text, "$") {
		text = "%24" + text[1:]
	}
	return escapeWildcards.Replace(text)
}

func (w *writer) topicOf(row *sink.Row) (string, error) {
	if len(w.topic.Fields) == 0 && !w.topic.IsGo() {
		return w.topic.Literals[0], nil // which was checked with the configuration
	}
	if w.topic.IsGo() {
		topic, err := w.topic.Run(row, escapeKeepingLevels)
		return topic, cmp.Or(err, checkTopic(topic))
	}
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
	switch {
	case topic == "":
		return errors.New("topic is required")
	case strings.ContainsAny(topic, "+#"):
		return errors.New("topic cannot have the wildcards + and #")
	}
	return checkText("the topic", topic)
}

func checkText(name, text string) error {
	const mostBytes = 1<<16 - 1
	isForbidden := func(r rune) bool {
		return unicode.IsControl(r) || r > unicode.MaxLatin1 && unicode.Is(unicode.Noncharacter_Code_Point, r)
	}
	switch {
	case len(text) > mostBytes:
		return fmt.Errorf("%s is longer than the limit of %d bytes", name, mostBytes)
	case !utf8.ValidString(text) || strings.ContainsFunc(text, isForbidden):
		return fmt.Errorf("%s %.60q has a character that MQTT does not allow", name, text)
	}
	return nil
}

func (w *writer) Close() {
	if w.client != nil {
		w.client.close()
		w.client = nil
	}
}
