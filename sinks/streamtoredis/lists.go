package streamtoredis

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"slices"

	"github.com/redis/go-redis/v9"

	"github.com/weirsql/weir/internal/redissink"
	"github.com/weirsql/weir/internal/sink"
	"github.com/weirsql/weir/internal/stream"
)

//go:embed push.lua
var source string

var script = redis.NewScript(source)

// The key and the value of a receipt are a stored format, which later releases must read.
const (
	receiptKey    = "weir:receipt:%x"
	receiptFormat = "%d %d %d %d %d"
)

// lists is a [sink.Keeper]: one script pushes a batch's rows and stores its receipts.
type lists struct{ writer }

// Follows implements [sink.Follower]. A list gets each change as it is, with its _op.
func (*lists) Follows(*stream.LiveTable) (bool, error) { return false, nil }

func (w *lists) Receipt(ctx context.Context, origin stream.Origin) (sink.Receipt, error) {
	r, key := sink.Receipt{Origin: origin}, fmt.Sprintf(receiptKey, uint64(origin))
	text, err := redissink.Call(ctx, w.client, func(client redis.UniversalClient) (string, error) { return client.Get(ctx, key).Result() })
	if errors.Is(err, redis.Nil) {
		return r, nil
	}
	if err != nil {
		return r, redissink.Outage(err)
	}
	if _, err := fmt.Sscanf(text, receiptFormat, &r.Writes, &r.Offset.Major, &r.Offset.Minor, &r.Part, &r.FirstMajor); err != nil {
		return r, &sink.SetupError{Err: fmt.Errorf("the key %s does not hold a receipt; delete it", key)}
	}
	return r, nil
}

var errNoList = &sink.ReasonError{Reason: stream.ReasonStorage, Err: errors.New("WRONGTYPE the key holds something other than a list")}

func (w *lists) Write(ctx context.Context, batch *sink.Batch) error {
	changes := w.changes(batch)
	for {
		if err := batch.KeepRefused(); err != nil {
			return err
		}
		wrong, err := w.push(ctx, batch.Receipts, changes)
		if err != nil || len(wrong) == 0 {
			return err
		}
		for _, at := range wrong {
			changes[at].row.Refusal = errNoList
		}
		changes = slices.DeleteFunc(changes, func(c change) bool { return c.row.Refusal != nil })
	}
}

// push writes nothing if any of the changes has a key of another type, and returns the indexes of those.
func (w *lists) push(ctx context.Context, receipts []sink.Receipt, changes []change) (wrong []int64, _ error) {
	var keys []string
	args := []any{len(receipts), w.MaxLen, w.expiration.Milliseconds()}
	for _, r := range receipts {
		keys = append(keys, fmt.Sprintf(receiptKey, uint64(r.Origin)))
		args = append(args, fmt.Sprintf(receiptFormat, r.Writes, r.Offset.Major, r.Offset.Minor, r.Part, r.FirstMajor))
	}
	for _, c := range changes {
		argument := "+" + c.value
		if c.isDelete {
			argument = "-"
		}
		keys, args = append(keys, c.key), append(args, argument)
	}
	wrong, err := redissink.Call(ctx, w.client, func(client redis.UniversalClient) ([]int64, error) {
		return script.Run(ctx, client, keys, args...).Int64Slice()
	})
	switch {
	case err != nil:
		return nil, redissink.Outage(err)
	case slices.Contains(wrong, -1):
		return nil, errors.New("the receipts in Redis are not as they were, and are read again")
	}
	return wrong, nil
}
