//go:build !no_redis

package all

// Each of these registers itself.
import (
	_ "github.com/weirsql/weir/components/streaminto"
	_ "github.com/weirsql/weir/sinks/streamtoredis"
	_ "github.com/weirsql/weir/sinks/streamtoredischannel"
	_ "github.com/weirsql/weir/sources/streamredis"
	_ "github.com/weirsql/weir/tables/redis"
)
