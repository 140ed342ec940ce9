package streamtokafka

import (
	"encoding/json"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/weirsql/weir/internal/gotemplate"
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
	// headers has the name and then the value of each.
	headers []string
	rows    []*sink.Row
}

func (r *record) size() int {
	const lengthBytes = 4
	size := len(r.key) + len(r.value) + framingBytes
	for _, text := range r.headers {
		size += lengthBytes + len(text)
	}
	return size
}

func (r *record) refuse(cause error) {
	for _, row := range r.rows {
		row.Refusal = cause
	}
}

// layout turns rows into records.
type layout struct {
	topic, key, headersJSON *sink.Template
	headers                 *sink.Pairs
	encoder                 *body.Encoder
	mostRows                int
	maxMessageBytes         int
}

func (l *layout) hasFixedTopic() bool { return len(l.topic.Fields) == 0 }

func (l *layout) hasOwnKey() bool { return len(l.key.Fields) > 0 || l.key.Literals[0] != "" }

// records yields those of a batch, in order. It refuses the rows that can be in none.
func (l *layout) records(batch *sink.Batch) iter.Seq[*record] {
	return func(yield func(*record) bool) {
		for _, part := range l.encoder.SplitWith(batch, l.mostRows, l.destination, l.headersOf) {
			var key []byte
			topic, keyText, _ := strings.Cut(part.To, " ")
			if keyText != "" {
				key = []byte(keyText)
			}
			for _, r := range l.encode(record{topic: topic, key: key, headers: part.Values}, part.Rows) {
				if !yield(r) {
					return
				}
			}
		}
	}
}

// destination returns a row's topic, which has no space, then a space and its key.
func (l *layout) destination(row *sink.Row) (string, error) {
	topic, err := l.topic.Expand(row, sink.Unescaped)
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
	return l.key.Expand(row, sink.Unescaped)
}

// headersOf returns the name and then the value of each.
func (l *layout) headersOf(row *sink.Row) (headers []string, _ error) {
	values, err := l.headers.Values(row)
	if err != nil {
		return nil, err
	}
	for i, value := range values {
		headers = append(headers, l.headers.Names[i], value)
	}
	text, err := l.jsonOf(row)
	if err != nil || text == "" {
		return headers, err
	}
	var more map[string]string
	if err := json.Unmarshal([]byte(text), &more); err != nil {
		return nil, fmt.Errorf("headersJson must give an object of texts: %w", err)
	}
	for _, name := range slices.Sorted(maps.Keys(more)) {
		headers = append(headers, name, more[name])
	}
	return headers, nil
}

// jsonOf expands headersJson. Between quotes, a row's text cannot end its string.
func (l *layout) jsonOf(row *sink.Row) (string, error) {
	if l.headersJSON.IsGo() {
		return l.headersJSON.Run(row, gotemplate.InJSON)
	}
	return l.headersJSON.Expand(row, func(index int, text string) string {
		return gotemplate.InJSON([]byte(strings.Join(l.headersJSON.Literals[:index+1], "")), text)
	})
}

// encode returns one record like the model with the rows, or several if that would be too large.
func (l *layout) encode(model record, rows []*sink.Row) []*record {
	r := &model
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
	return slices.Concat(l.encode(*r, r.rows[:half]), l.encode(*r, r.rows[half:]))
}
