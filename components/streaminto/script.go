package streaminto

import (
	"context"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"fmt"

	"github.com/redis/go-redis/v9"

	"github.com/weirsql/weir/internal/redissink"
	"github.com/weirsql/weir/internal/sink"
	"github.com/weirsql/weir/internal/stream"
)

//go:embed write.lua
var source string

var script = redis.NewScript(source)

// mark makes a write safe to repeat: Redis skips one whose name it has seen with that number or a higher.
type mark struct {
	name   string
	number int64
}

// markOf is part of the stored format: a later release must give a message the same mark.
func markOf(m *sink.Message) mark {
	if id, _ := m.Meta(stream.KeyResultID); id != "" {
		return resultMark(id, m.Data)
	}
	if at := m.Arrival; at.Known() {
		return resultMark(fmt.Sprint(at.Origin, at.Offset, at.Part), m.Data)
	}
	return mark{m.Serial.Series, m.Serial.Number}
}

// resultMark covers the rows too, because a node in between can make several messages of one result.
func resultMark(resultID string, rows []byte) mark {
	hash := sha256.New()
	fmt.Fprintf(hash, "%d:%s", len(resultID), resultID)
	hash.Write(rows)
	return mark{name: base64.RawURLEncoding.EncodeToString(hash.Sum(nil)[:18])}
}

// receipt is the answer to a message.
type receipt struct {
	Stream  string `json:"stream"`
	FirstID string `json:"firstId"`
	LastID  string `json:"lastId"`
	Count   int    `json:"count"`
}

// runScript writes messages that go to one stream, and gives each its receipt.
func (w *writer) runScript(ctx context.Context, run []write) error {
	name, beside := run[0].stream, besideStream(run[0].stream)
	args := []any{w.maxLen}
	for i := range run {
		args = append(args, run[i].mark.name, run[i].mark.number, run[i].entries.count)
		args = append(args, run[i].entries.args...)
	}
	keys := []string{name, beside + ":weir:receipts", beside + ":weir:ages"}
	values, err := redissink.Call(ctx, w.client, func(client redis.UniversalClient) ([]string, error) {
		return script.Run(ctx, client, keys, args...).StringSlice()
	})
	if err != nil {
		return err
	}
	const perMessage = 3
	if len(values) != perMessage*len(run) {
		return fmt.Errorf("the server gave %d values in place of %d", len(values), perMessage*len(run))
	}
	for i := range run {
		m, given := run[i].rows[0].Message, values[perMessage*i:]
		m.Reply, m.IsRepeat = receipt{name, given[0], given[1], run[i].entries.count}, given[2] == "repeat"
	}
	return nil
}
