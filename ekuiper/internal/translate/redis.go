package translate

import (
	"net/url"
	"slices"
	"strconv"
)

const redisType = "endpoint/streamRedis"

func redisSub(s *stream) reader {
	r := reader{endpoint: redisType, paths: slices.Compact(slices.Sorted(slices.Values(s.props.Strings("channels"))))}
	r.settings = settings{"url": s.redisServer("address", s.props.Int("db", 0))}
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
	return settings{"source": "redis", "url": s.redisServer("addr", database), "type": s.props.Choice("dataType", "string", "string", "list"), "key": settings{"type": "on"}}
}

func (s *stream) redisServer(addressKey string, database int) string {
	if database < 0 || database > 15 {
		s.props.Failf("db", "should be in range 0-15")
	}
	return redisURL(s.props.Required(addressKey), s.props.String("username", ""), s.props.String("password", ""), database)
}

func redisURL(address, username, password string, database int) string {
	server := url.URL{Scheme: "redis", Host: address, Path: "/" + strconv.Itoa(database)}
	if password != "" {
		server.User = url.UserPassword(username, password)
	}
	return server.String()
}
