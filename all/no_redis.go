//go:build no_redis

package all

import (
	"github.com/weirsql/weir/internal/leftout"
	"github.com/weirsql/weir/internal/remote"
)

func init() {
	refuseTypes(leftout.ErrRedis, "endpoint/streamRedis", "x/streamInto", "x/streamToRedis", "x/streamToRedisChannel")
	remote.LeftOut["redis"] = leftout.ErrRedis
}
