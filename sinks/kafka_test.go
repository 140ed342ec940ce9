package sinks

import (
	"crypto/rand"
	"flag"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rulego/rulego/api/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirsql/weir/internal/testchain"
	"github.com/weirsql/weir/internal/testserver"
	"github.com/weirsql/weir/sinks/streamtokafka"
)

func TestMain(m *testing.M) {
	defer testserver.StopShared()
	// These tests mostly wait for their servers, so more can run at once than there are cores. The command line overrides this.
	_ = flag.Set("test.parallel", "4")
	m.Run()
}

func toKafka(server, topic string, more keys) testchain.Node {
	all := keys{"server": server, "topic": topic}
	maps.Copy(all, more)
	return testchain.Node{Type: streamtokafka.Type, Keys: all}
}

func valuesIn(topic *testserver.KafkaTopic) (values []string) {
	for _, r := range topic.Records() {
		values = append(values, string(r.Value))
	}
	return values
}

func arrayOf(rows ...string) string { return "[" + strings.Join(rows, ",") + "]" }

// paddedRow has about so many bytes, which do not compress.
func paddedRow(id, size int) string {
	var pad strings.Builder
	for pad.Len() < size {
		pad.WriteString(rand.Text())
	}
	return fmt.Sprintf(`{"id":%d,"pad":%q}`, id, pad.String())
}

func TestKafkaKeysGoToThePartitionsThatJavaChooses(t *testing.T) {
	t.Parallel()
	broker := testserver.Kafka(t)
	topic := broker.NewTopic(t, 7)
	// These are from BuiltInPartitioner.partitionForKey in Kafka's Java client.
	want := map[string]int32{"a": 5, "21": 3, "abc": 4, "pump": 5, "boiler-7": 0, "site/1 #%+": 0, "温度": 6, "a-longer-key-of-28-bytes-ok!": 6}
	c := testchain.Start(t, toKafka(broker.Address, topic.Name, keys{"key": "${msg.d}"}))
	for key := range want {
		require.Equal(t, types.Success, c.Send(fmt.Sprintf(`{"d":%q}`, key)).Relation)
	}
	got := map[string]int32{}
	for _, r := range topic.Records() {
		got[string(r.Key)] = r.Partition
	}
	assert.Equal(t, want, got)
}

func TestKafkaGetsARecordOfAResultForEachKey(t *testing.T) {
	t.Parallel()
	broker := testserver.Kafka(t)
	topic := broker.NewTopic(t, 1)
	c := testchain.Start(t, toKafka(broker.Address, topic.Name, keys{"key": "${metadata.site} ${msg.d}", "each": "result", "format": "csv"}))
	assert.Equal(t, `[{"v":3}]`, c.Send(`[{"d":"a","v":1},{"d":"b","v":2},{"v":3},{"d":"a","v":4}]`, "site", "x").Data)
	var got []string
	for _, r := range topic.Records() {
		got = append(got, string(r.Key)+": "+string(r.Value))
	}
	assert.Equal(t, []string{"x a: d,v\na,1\na,4\n", "x b: d,v\nb,2\n"}, got)
}

func TestKafkaGetsHeadersAndAKeyFromGoTemplates(t *testing.T) {
	t.Parallel()
	broker := testserver.Kafka(t)
	topic := broker.MissingTopic(t)
	c := testchain.Start(t, toKafka(broker.Address, "{{.to}}", keys{
		"templates": "go", "key": "{{.d | upper}}", "headers": keys{"device": "{{.d}}"}, "headersJson": `{"note":"{{.note}}"}`,
		"keepFields": []string{"d"}, "createTopics": true,
	}))
	require.Equal(t, types.Success, c.Send(fmt.Sprintf(`{"to":%q,"d":"a","note":"x\",\"y\":\"z"}`, topic.Name)).Relation)
	records := topic.Records()
	require.Len(t, records, 1)
	assert.Equal(t, `A {"d":"a"} [{device a} {note x","y":"z}]`, fmt.Sprintf("%s %s %s", records[0].Key, records[0].Value, records[0].Headers))
}

func TestAnEmptyBodyIsNoKafkaTombstone(t *testing.T) {
	t.Parallel()
	broker := testserver.Kafka(t)
	topic := broker.NewTopic(t, 1)
	testchain.Start(t, toKafka(broker.Address, topic.Name, keys{"template": "{{if .v}}x{{end}}"})).Send(`{"v":false}`)
	records := topic.Records()
	require.Len(t, records, 1)
	assert.Equal(t, []byte{}, records[0].Value)
	assert.Nil(t, records[0].Key)
}

func TestARowWithABadKafkaTopicSpoilsNoOther(t *testing.T) {
	t.Parallel()
	broker := testserver.Kafka(t)
	good, other, readOnly, hidden, missing := broker.NewTopic(t, 1), broker.NewTopic(t, 1), broker.NewTopic(t, 1), broker.NewTopic(t, 1), broker.MissingTopic(t)
	readOnly.Deny(kmsg.ACLOperationWrite)
	hidden.Deny(kmsg.ACLOperationDescribe)
	row := func(topic string) string { return fmt.Sprintf(`{"to":%q}`, topic) }
	bad := map[string]string{
		`{}`: "no text", row("a b"): "up to 249", row(".."): "up to 249", row(strings.Repeat("x", 250)): "up to 249", row("${msg.to}"): "up to 249",
		row(missing.Name): "UNKNOWN_TOPIC", row(readOnly.Name): "AUTHORIZATION", row(hidden.Name): "AUTHORIZATION",
	}
	c := testchain.Start(t, passing, toKafka(broker.Address, "${msg.to}", nil))
	for payload, cause := range bad {
		c.Send(arrayOf(row(good.Name), payload, row(other.Name)))
		awaitDelivery(t, c)
		letters := deadLetters(t, c)
		require.NotEmpty(t, letters, payload)
		assert.Contains(t, letters[len(letters)-1], arrayOf(payload))
		assert.Contains(t, letters[len(letters)-1], cause)
	}
	assert.Equal(t, slices.Repeat([]string{row(good.Name)}, len(bad)), valuesIn(good))
	assert.Equal(t, slices.Repeat([]string{row(other.Name)}, len(bad)), valuesIn(other))

	missing.Create(1) // which fails if the node has made it
	c.Send(row(missing.Name))
	awaitDelivery(t, c)
	assert.Equal(t, []string{row(missing.Name)}, valuesIn(missing))
}

func TestARowTooLargeForKafkaSpoilsNeitherTheOthersNorTheirOrder(t *testing.T) {
	t.Parallel()
	broker := testserver.Kafka(t)
	for name, test := range map[string]struct {
		keys  keys
		cause string
	}{
		"rows, by the broker":     {keys{}, "MESSAGE_TOO_LARGE"},
		"rows, by the node":       {keys{"maxMessageBytes": 2000}, "maxMessageBytes is 2000"},
		"a result, by the broker": {keys{"each": "result"}, "MESSAGE_TOO_LARGE"},
		"a result, by the node":   {keys{"each": "result", "maxMessageBytes": 2000}, "maxMessageBytes is 2000"},
	} {
		t.Run(name, func(t *testing.T) {
			topic := broker.NewTopic(t, 1, "max.message.bytes", "2000")
			var rows, small, large []string
			for id := range 60 {
				if id%25 == 3 {
					large = append(large, paddedRow(id, 5000))
					rows = append(rows, large[len(large)-1])
				} else {
					small = append(small, paddedRow(id, 100))
					rows = append(rows, small[len(small)-1])
				}
			}
			c := testchain.Start(t, passing, toKafka(broker.Address, topic.Name, test.keys))
			c.Send(arrayOf(rows...))
			awaitDelivery(t, c)
			assert.Equal(t, strings.Join(small, ","), strings.NewReplacer("[", "", "]", "").Replace(strings.Join(valuesIn(topic), ",")))
			letters := deadLetters(t, c)
			require.Len(t, letters, 1)
			assert.Contains(t, letters[0], arrayOf(large...))
			assert.Contains(t, letters[0], test.cause)
		})
	}
}

func TestALargeResultReachesKafkaWholeAndInOrder(t *testing.T) {
	t.Parallel()
	broker := testserver.Kafka(t)
	topic := broker.NewTopic(t, 1)
	rows := []string{paddedRow(-1, 1<<20-200)}
	for id := range 12_000 { // more than the client holds at once
		rows = append(rows, fmt.Sprintf(`{"id":%d}`, id))
	}
	require.Equal(t, types.Success, testchain.Start(t, toKafka(broker.Address, topic.Name, nil)).Send(arrayOf(rows...)).Relation)
	assert.True(t, slices.Equal(rows, valuesIn(topic)))
}

func TestAFixedKafkaTopicThatTakesNothingIsAnOutage(t *testing.T) {
	t.Parallel()
	broker := testserver.Kafka(t)
	for cause, spoil := range map[string]func(*testserver.KafkaTopic) (mend func()){
		"UNKNOWN_TOPIC": func(topic *testserver.KafkaTopic) func() {
			return func() { topic.Create(1) }
		},
		"TOPIC_AUTHORIZATION_FAILED": func(topic *testserver.KafkaTopic) func() {
			topic.Create(1)
			return topic.Deny(kmsg.ACLOperationWrite)
		},
		"needs a key": func(topic *testserver.KafkaTopic) func() {
			topic.Create(1, "cleanup.policy", "compact")
			return func() {
				topic.Delete()
				topic.Create(1)
			}
		},
	} {
		t.Run(cause, func(t *testing.T) {
			topic := broker.MissingTopic(t)
			mend := spoil(topic)
			c := testchain.Start(t, durable(t.TempDir()), toKafka(broker.Address, topic.Name, keys{"template": "{{.id}}"}))
			sendIDs(c, 1, 3)
			c.AwaitLog(cause)
			mend()
			awaitDelivery(t, c)
			assert.Equal(t, []string{"1", "2", "3"}, valuesIn(topic))
			assert.Empty(t, deadLetters(t, c))
		})
	}
}

func TestAKafkaTopicThatIsMadeAgainIsWrittenTo(t *testing.T) {
	t.Parallel()
	broker := testserver.Kafka(t)
	topic := broker.NewTopic(t, 1)
	c := testchain.Start(t, toKafka(broker.Address, topic.Name, nil))
	sendIDs(c, 1, 1)
	topic.Delete()
	topic.Create(1)
	sendIDs(c, 2, 3)
	assert.Equal(t, []string{`{"id":2}`, `{"id":3}`}, valuesIn(topic))
}

func TestALostAnswerFromKafkaRepeatsNoRecord(t *testing.T) {
	t.Parallel()
	broker := testserver.Kafka(t)
	topic, relay := broker.NewTopic(t, 1), broker.Relay(t)
	c := testchain.Start(t, toKafka(relay.Address, topic.Name, keys{"template": "{{.id}}"}))
	sendIDs(c, 1, 1)
	relay.CutAnswers(1)
	sendIDs(c, 2, 3)
	assert.Equal(t, []string{"1", "2", "3"}, valuesIn(topic))

	c = testchain.Start(t, durable(t.TempDir()), toKafka(relay.Address, topic.Name, keys{"template": "{{.id}}", "timeout": "2s"}))
	sendIDs(c, 4, 4)
	awaitDelivery(t, c)
	relay.Silence(true)
	sendIDs(c, 5, 6)
	c.AwaitLog("deadline exceeded")
	relay.Silence(false)
	awaitDelivery(t, c)
	assert.Equal(t, []int{1, 2, 3, 4, 5, 6}, firstOfEach(t, valuesIn(topic)), "only after the timeout can one come twice")
}

// firstOfEach returns the numbers without their repeats.
func firstOfEach(t *testing.T, values []string) (ids []int) {
	t.Helper()
	seen := map[string]bool{}
	for _, value := range values {
		id, err := strconv.Atoi(value)
		require.NoError(t, err)
		if !seen[value] {
			ids = append(ids, id)
		}
		seen[value] = true
	}
	return ids
}

func TestKafkaRestartsUnderLoadAndGetsEveryResultInOrder(t *testing.T) {
	broker := testserver.Kafka(t)
	busy, late := broker.NewTopic(t, 1), broker.NewTopic(t, 1)
	start := func(topic *testserver.KafkaTopic) *testchain.Chain {
		return testchain.Start(t, durable(t.TempDir()), toKafka(broker.Address, topic.Name, keys{"template": "{{.id}}"}))
	}
	loaded := start(busy)
	var sent []int
	stopped, ended := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(ended)
		// The load comes at a steady rate, until the broker has stopped.
		for {
			select {
			case <-stopped:
				return
			case <-t.Context().Done():
				return
			case <-time.After(5 * time.Millisecond):
				sent = append(sent, sendIDs(loaded, len(sent)+1, len(sent)+2)...)
			}
		}
	}()
	testchain.Await(t, func() bool { return busy.Count() >= 100 }, "the load")

	var waiting *testchain.Chain
	broker.WhileDown(t, func() {
		close(stopped)
		waiting = start(late)
		sendIDs(waiting, 1, 3)
		waiting.AwaitLog("no broker answers")
	})
	<-ended
	sent = append(sent, sendIDs(loaded, len(sent)+1, len(sent)+20)...)
	for _, c := range []*testchain.Chain{loaded, waiting} {
		awaitDelivery(t, c)
		assert.Empty(t, deadLetters(t, c))
	}
	assert.Equal(t, sent, firstOfEach(t, valuesIn(busy)))
	assert.Equal(t, []string{"1", "2", "3"}, valuesIn(late))
}

func TestKafkaWithTLSAndSASL(t *testing.T) {
	t.Parallel()
	broker := testserver.Kafka(t)
	topic := broker.NewTopic(t, 1)
	start := func(mechanism, password string) *testchain.Chain {
		c := testchain.Start(t, durable(t.TempDir()), toKafka(broker.SecureAddress, topic.Name, keys{
			"template": mechanism, "mechanism": mechanism, "username": "weir", "password": password,
			"tls": true, "caFile": broker.Certificate.File, "certFile": broker.Certificate.File, "certKeyFile": broker.Certificate.KeyFile,
		}))
		sendIDs(c, 1, 1)
		return c
	}
	mechanisms := []string{"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"}
	for _, mechanism := range mechanisms {
		awaitDelivery(t, start(mechanism, testserver.Password))
	}
	c := start("PLAIN", "wrong-secret")
	c.AwaitLog("SASL")
	assert.NotContains(t, c.Log(), "secret")
	assert.Empty(t, deadLetters(t, c))
	assert.Equal(t, mechanisms, valuesIn(topic))
}
