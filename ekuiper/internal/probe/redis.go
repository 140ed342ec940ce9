//go:build !no_redis

package probe

import (
	"cmp"
	"context"
	"strconv"

	"github.com/redis/go-redis/v9"

	"github.com/weirsql/weir/internal/egress"
)

func (a attempt) redis(ctx context.Context) error {
	address := cmp.Or(a.String("addr", ""), a.String("address", "localhost:6379"))
	database, _ := strconv.Atoi(a.String("datasource", "")) // a lookup table's
	options := &redis.Options{
		Addr: address, Username: a.String("username", ""), Password: a.String("password", ""), DB: a.Int("db", database),
		MaxRetries: -1, DialerRetries: 1, ContextTimeoutEnabled: true, Dialer: egress.Dialer().DialContext,
	}
	if err := a.check(address); err != nil {
		return err
	}
	client := redis.NewClient(options)
	defer client.Close()
	return client.Ping(ctx).Err()
}
