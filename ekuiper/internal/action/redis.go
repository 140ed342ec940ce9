package action

import "cmp"

func redisSink(a *action) Node {
	s := settings{"url": a.redisServer("addr"), "type": a.Choice("dataType", "string", "string", "list")}
	key, field := a.String("key", ""), a.String("field", "")
	switch {
	case a.Choice("keyType", "single", "single", "multiple") == "multiple":
		s["keyPerColumn"] = true
	case field != "":
		s["keyField"] = field
	case key != "":
		s["key"] = literal(key)
	default:
		a.Failf("key", "or field is required when keyType is single")
	}
	set(s, "opField", a.String("rowkindField", ""))
	if expiration := a.Duration("expiration", 0); expiration > 0 && s["type"] == "list" {
		a.Notef("expiration", "has no effect on a list, as in eKuiper")
	} else if expiration > 0 {
		s["expiration"] = expiration.String()
	}
	return a.withRows("x/streamToRedis", s)
}

func redisPubSink(a *action) Node {
	return a.withBodies("x/streamToRedisChannel", settings{"url": a.redisServer("address"), "channel": literal(a.Required("channel"))})
}

func (a *action) redisServer(addressKey string) string {
	return a.Redis(cmp.Or(a.String(addressKey, ""), "localhost:6379"), a.Int("db", 0))
}
