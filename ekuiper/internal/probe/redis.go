//go:build !no_redis

package probe

import (
	"context"

	"github.com/redis/go-redis/v9"

	"github.com/weirsql/weir/internal/egress"
)

func (a attempt) pingRedis(ctx context.Context, address, user, password string, database int) error {
	options := &redis.Options{
		Addr: address, Username: user, Password: password, DB: database,
		MaxRetries: -1, DialerRetries: 1, ContextTimeoutEnabled: true, Dialer: egress.Dialer().DialContext,
	}
	if err := a.check(address); err != nil {
		return err
	}
	client := redis.NewClient(options)
	defer client.Close()
	return client.Ping(ctx).Err()
}
