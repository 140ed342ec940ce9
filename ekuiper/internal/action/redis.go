package action

import (
	"cmp"
	"net/url"
	"strconv"
	"strings"
)

func redisSink(a *action) Node {
	s := settings{"url": a.redisServer("addr"), "type": a.Choice("dataType", "string", "string", "list")}
	key, field := a.String("key", ""), a.String("field", "")
	switch {
	case a.Choice("keyType", "single", "single", "multiple") == "multiple":
		s["keyPerColumn"] = true
	case field != "":
		s["keyField"] = field
	case key != "":
		s["key"] = withoutActions(key)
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
	return a.withBodies("x/streamToRedisChannel", settings{"url": a.redisServer("address"), "channel": withoutActions(a.Required("channel"))})
}

// withoutActions returns a Go template that gives the text, for a key that is no template in eKuiper.
func withoutActions(text string) string { return strings.ReplaceAll(text, "{{", `{{"{{"}}`) }

func (a *action) redisServer(addressKey string) string {
	const databases = 16
	database := a.Int("db", 0)
	if database < 0 || database >= databases {
		a.Failf("db", "should be in range 0-15")
	}
	return redisURL(cmp.Or(a.String(addressKey, ""), "localhost:6379"), a.String("username", ""), a.String("password", ""), database)
}

func redisURL(host, user, password string, database int) string {
	address := url.URL{Scheme: "redis", Host: host, Path: strconv.Itoa(database)}
	if user != "" || password != "" {
		address.User = url.UserPassword(user, password)
	}
	return address.String()
}
