package action

import (
	"cmp"
	"maps"
)

func kafkaSink(a *action) Node {
	s := settings{"server": a.Required("brokers"), "topic": a.Required("topic"), "createTopics": true}
	set(s, "key", a.String("key", ""))
	if text, isText := a.Value("headers").(string); isText {
		set(s, "headersJson", text)
	} else if headers := a.StringMap("headers"); len(headers) > 0 {
		s["headers"] = headers
	}
	if size := a.Int("batchBytes", 0); size > 0 {
		s["maxMessageBytes"] = min(max(size, 1<<10), 16<<20)
	}
	if keys := a.TLS(a.Data); keys != nil {
		maps.Copy(s, keys)
		s["tls"] = true
	}
	user, password := a.String("saslUserName", ""), cmp.Or(a.String("password", ""), a.String("saslPassword", ""))
	if kind := a.Choice("saslAuthType", "none", "none", "plain", "scram"); kind != "none" {
		s["mechanism"] = map[string]string{"plain": "PLAIN", "scram": "SCRAM-SHA-512"}[kind]
		s["username"], s["password"] = user, password
	}
	// Our producer always waits for all replicas and never gives up. Consumers do not see how it compresses.
	a.Accept("requiredACKs", "maxAttempts", "compression", "compressionProps")
	// A batch is one of records here, so its bodies are not gathered.
	a.shape(s)
	a.encode(s)
	a.batch(s)
	return Node{"x/streamToKafka", s}
}
