//go:build no_redis

package probe

import (
	"context"

	"github.com/weirsql/weir/internal/leftout"
)

func (attempt) redis(context.Context) error { return leftout.ErrRedis }
