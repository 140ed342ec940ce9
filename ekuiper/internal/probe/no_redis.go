//go:build no_redis

package probe

import (
	"context"

	"github.com/weirsql/weir/internal/leftout"
)

func (attempt) pingRedis(context.Context, string, string, string, int) error {
	return leftout.ErrRedis
}
