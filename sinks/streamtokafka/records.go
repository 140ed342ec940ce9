package streamtokafka

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/weirsql/weir/internal/kafkaclient"
	"github.com/weirsql/weir/internal/sink"
	"github.com/weirsql/weir/sinks/internal/body"
)

// framingBytes is more than Kafka adds to the key and the value of a record that is sent by itself.
const framingBytes = 128

// record is one for Kafka, and the rows that it holds.
type record struct {
	topic string
	// key is nil if the node has none. A nil value is a tombstone, which deletes its key from a compacted topic.
	key, value []byte
	rows       []*sink.Row
}

func (r *record) size() int { return len(r.key) + len(r.value) + framingBytes }

func (r *record) refuse(cause error) {
	for _, row := range r.rows {
		row.Refusal = cause
	}
}

// layout turns rows into records.
type layout struct {
	topic, key      *sink.Template
	encoder         *body.Encoder
	mostRows        int
	maxMessageBytes int
}

func (l *layout) hasFixedTopic() bool { return len(l.topic.Fields) == 0 }

func (l *layout) hasOwnKey() bool { return len(l.key.Fields) > 0 || l.key.Literals[0] != "" }

// records yields those of a batch, in order. It refuses the rows that can be in none.
func (l *layout) records(batch *sink.Batch) iter.Seq[*record] {
	return func(yield func(*record) bool) {
		for _, part := range l.encoder.Split(batch, l.mostRows, l.destination) {
			var key []byte
			topic, keyText, _ := strings.Cut(part.To, " ")
			if keyText != "" {
				key = []byte(keyText)
			}
			for _, r := range l.encode(topic, key, part.Rows) {
				if !yield(r) {
					return
				}
			}
		}
	}
}

// destination returns a row's topic, which has no space, then a space and its key.
func (l *layout) destination(row *sink.Row) (string, error) {
	topic, err := l.topic.Expand(row, unescaped)
	if err != nil {
		return "", err
	}
	if !l.hasFixedTopic() && !kafkaclient.IsTopic(topic) {
		return "", fmt.Errorf("the row makes the topic %.60q, which must be %s", topic, kafkaclient.TopicRule)
	}
	key, err := l.keyOf(row)
	return topic + " " + key, err
}

func (l *layout) keyOf(row *sink.Row) (string, error) {
	if row.Message.IsFollowed && !l.hasOwnKey() {
		return keyAsJSON(row, row.Message.ChangesOf.Key)
	}
	return l.key.Expand(row, unescaped)
}

// unescaped leaves a field's text as it is. No byte means anything in a key, and a topic's name has no escapes.
func unescaped(_ int, text string) string { return text }

// encode returns one record of the rows, or several if that would be too large.
func (l *layout) encode(topic string, key []byte, rows []*sink.Row) []*record {
	r := &record{topic: topic, key: key}
	r.value, r.rows = l.encoder.Encode(rows)
	if r.value == nil && !rows[0].IsDelete { // a template can give no text
		r.value = []byte{}
	}
	switch {
	case len(r.rows) == 0:
		return nil
	case r.size() > l.maxMessageBytes:
		return l.divide(r, fmt.Errorf("the row makes a record of about %d bytes, and maxMessageBytes is %d", r.size(), l.maxMessageBytes))
	}
	return []*record{r}
}

// divide returns smaller records in the place of one that cannot be written. If it holds one row, that is refused.
func (l *layout) divide(r *record, cause error) []*record {
	if len(r.rows) == 1 {
		r.refuse(cause)
		return nil
	}
	half := len(r.rows) / 2
	return slices.Concat(l.encode(r.topic, r.key, r.rows[:half]), l.encode(r.topic, r.key, r.rows[half:]))
}
