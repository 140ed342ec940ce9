package translate

import (
	"slices"
	"strconv"
)

const redisType = "endpoint/streamRedis"

func redisSub(s *stream) reader {
	r := reader{endpoint: redisType, paths: slices.Compact(slices.Sorted(slices.Values(s.props.Strings("channels"))))}
	r.settings = settings{"url": s.props.Redis(s.props.Required("address"), s.props.Int("db", 0))}
	set(r.settings, "fullMetadata", s.wantsMetadata)
	if len(r.paths) == 0 {
		s.props.Failf("channels", "must list at least one channel or pattern")
	}
	return r
}

func redisTable(s *stream) map[string]any {
	database, err := strconv.Atoi(s.dataSource)
	if err != nil {
		s.props.Failf("DATASOURCE", "must be the number of a Redis database, such as 0")
	}
	return settings{"source": "redis", "url": s.props.Redis(s.props.Required("addr"), database), "type": s.props.Choice("dataType", "string", "string", "list"), "key": settings{"type": "on"}}
}
