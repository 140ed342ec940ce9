package streaminto

import (
	"context"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/weirsql/weir/internal/redisclient"
)

//go:embed write.lua
var source string

var script = redis.NewScript(source)

// write is one message on its way to Redis.
type write struct {
	stream  string
	mark    mark
	entries entries
}

// mark makes a write safe to repeat: Redis skips one whose name it has seen with that number or a higher.
type mark struct {
	name   string
	number int64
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

func (n *node) attempt(w *write, timeout time.Duration) (receipt, error) {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	client := n.client.Acquire()
	defer n.client.Release()
	beside := besideStream(w.stream)
	args := append([]any{w.mark.name, w.mark.number, n.maxLen}, w.entries.args...)
	ids, err := script.Run(ctx, client, []string{w.stream, beside + ":weir:receipts", beside + ":weir:ages"}, args...).StringSlice()
	if err != nil {
		return receipt{}, redisclient.Explain(client, err)
	}
	if len(ids) != 2 {
		return receipt{}, fmt.Errorf("the server gave %d ids in place of 2", len(ids))
	}
	return receipt{w.stream, ids[0], ids[1], w.entries.count}, nil
}
