//go:build no_kafka && no_protobuf && no_redis && no_sqlite

package all

import (
	"fmt"
	"testing"

	"github.com/rulego/rulego"
	"github.com/stretchr/testify/assert"
)

func TestAChainThatNeedsAMissingPartIsRefusedWithItsTag(t *testing.T) {
	const logs = `{"id":"n","type":"x/streamToLog"}`
	lookup := func(table string) string {
		return `{"id":"n","type":"x/streamTransform","configuration":{"sql":"SELECT t.v FROM stream s JOIN t ON s.id = t.id","tables":[{"name":"t",` + table + `}]}}`
	}
	for _, c := range []struct{ tag, node, endpoint string }{
		{"no_kafka", `{"id":"n","type":"x/streamToKafka"}`, ""},
		{"no_kafka", logs, `{"type":"endpoint/streamKafka"}`},
		{"no_redis", `{"id":"n","type":"x/streamToRedis"}`, ""},
		{"no_redis", `{"id":"n","type":"x/streamToRedisChannel"}`, ""},
		{"no_redis", `{"id":"n","type":"x/streamInto"}`, ""},
		{"no_redis", logs, `{"type":"endpoint/streamRedis"}`},
		{"no_redis", lookup(`"source":"redis"`), ""},
		{"no_sqlite", `{"id":"n","type":"x/streamToSql","configuration":{"driver":"sqlite","dsn":"a.db","table":"t"}}`, ""},
		{"no_sqlite", lookup(`"source":"sql","driver":"sqlite","dsn":"a.db","table":"t"`), ""},
		{"no_protobuf", `{"id":"n","type":"x/streamDecode","configuration":{"format":"protobuf","protoFile":"a.proto"}}`, ""},
		{"no_protobuf", `{"id":"n","type":"x/streamToMqtt","configuration":{"server":"127.0.0.1:1","topic":"t","format":"protobuf","protoFile":"a.proto"}}`, ""},
	} {
		chain := fmt.Sprintf(`{"ruleChain":{"id":"c","root":true},"metadata":{"nodes":[%s],"endpoints":[%s]}}`, c.node, c.endpoint)
		_, err := rulego.NewRuleGo().New("c", []byte(chain))
		assert.ErrorContains(t, err, "built with the tag "+c.tag, chain)
	}
}
