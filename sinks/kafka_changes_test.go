package sinks

import (
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirsql/weir"
	"github.com/weirsql/weir/internal/testchain"
	"github.com/weirsql/weir/internal/testserver"
)

// recordsIn returns each one's key and value, with a space between them.
func recordsIn(topic *testserver.KafkaTopic) (texts []string) {
	for _, r := range topic.Records() {
		if r.Value == nil {
			r.Value = []byte("tombstone")
		}
		texts = append(texts, string(r.Key)+" "+string(r.Value))
	}
	return texts
}

func TestACompactedKafkaTopicFollowsALiveTable(t *testing.T) {
	t.Parallel()
	broker := testserver.Kafka(t)
	topic := broker.NewTopic(t, 3, "cleanup.policy", "compact")
	var allow func()
	takeAway := func() { allow = topic.Deny(kmsg.ACLOperationWrite) }
	checkFollowing(t, toKafka(broker.Address, topic.Name, nil), takeAway, func() { allow() }, func() []string {
		compacted := map[string]string{}
		for _, r := range topic.Records() {
			delete(compacted, string(r.Key))
			if r.Value != nil {
				compacted[string(r.Key)] = readingIn(t, r.Value)
			}
		}
		return slices.Sorted(maps.Values(compacted))
	})
}

func TestTheKafkaRecordsOfALiveTable(t *testing.T) {
	t.Parallel()
	broker := testserver.Kafka(t)
	twoReadings := []string{`{"site":"x","device":"a","v":1}`, `{"site":"x","device":"a","v":0}`}
	for name, test := range map[string]struct {
		sql            string
		keys           keys
		readings, want []string
	}{
		"NULL, a number and text": {byDevice, keys{"template": "{{.v}}"}, []string{`{"v":1}`, `{"device":1,"v":2}`, `{"device":"1","v":3}`, `{"device":{},"v":4}`, `{"v":0}`},
			[]string{`{"device":null} 1`, `{"device":1} 2`, `{"device":"1"} 3`, `{"device":null} tombstone`}},
		"one row":          {onlyRow, nil, twoReadings, []string{`{} {"v":1}`, `{} tombstone`}},
		"a key of its own": {byDevice, keys{"key": "${msg.device}"}, twoReadings, []string{`a {"device":"a","v":1}`, `a tombstone`}},
		"a key that rows share": {latest, keys{"key": "${msg.site}", "template": "{{.device}} {{._op}}"}, twoReadings,
			[]string{`x a upsert`, `x a delete`}},
		"rows that are only added": {growing, nil, []string{`{"v":1}`}, []string{` {"v":1,"_op":"upsert"}`}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			topic := broker.NewTopic(t, 1)
			deliver(t, testchain.Start(t, live(test.sql), toKafka(broker.Address, topic.Name, test.keys)), test.readings...)
			assert.Equal(t, test.want, recordsIn(topic))
		})
	}
}

func TestAnEditOfTheKeyDeletesKafkaRecordsByTheFormerKey(t *testing.T) {
	t.Parallel()
	broker := testserver.Kafka(t)
	topic, dir := broker.MissingTopic(t), t.TempDir()
	sink := toKafka(broker.Address, topic.Name, keys{"template": "{{.v}}"})
	c := testchain.Start(t, liveIn(dir, latest), sink)
	c.Send(`{"site":"x","device":"a","v":1}`)
	c.AwaitLog("sent again")
	require.NoError(t, c.ReloadSelf(testchain.DSL(t, liveIn(dir, byDevice), sink)))
	c.Send(`{"site":"x","device":"a","v":2}`)
	testchain.StopSoon(c)

	topic.Create(1)
	c = testchain.Start(t, liveIn(dir, onlyRow), sink)
	c.Send(`{"v":3}`)
	weir.Drain(c)
	assert.Equal(t, []string{
		`{"site":"x","device":"a"} 1`, `{"site":"x","device":"a"} tombstone`, `{"device":"a"} 2`, `{"device":"a"} tombstone`, `{} 3`,
	}, recordsIn(topic))
}
