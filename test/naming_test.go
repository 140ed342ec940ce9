package test

import (
	"testing"

	"github.com/rulego/rulego/api/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir"
)

// whichStream answers each row with the stream that it was taken for.
const whichStream = "SELECT 'cmd' AS s FROM cmd UNION ALL SELECT 'ack' AS s FROM ack"

// streamOf sends a message to whichStream. It returns the stream, or the error.
func streamOf(t *testing.T, h *host, msgType, topic, payload string, options ...types.RuleContextOption) string {
	t.Helper()
	h.publish(msgType, topic, payload, options...)
	if failures := h.take(types.Failure); len(failures) > 0 {
		assert.Equal(t, []string{"unknown_stream", payload}, []string{failures[0].metadata["reason"], failures[0].data})
		return failures[0].metadata["errorMsg"]
	}
	answers := h.data(types.Success)
	require.Len(t, answers, 1)
	return map[string]string{`{"s":"cmd"}`: "cmd", `{"s":"ack"}`: "ack"}[answers[0]]
}

func TestStreamKey(t *testing.T) {
	for _, c := range []struct{ key, msgType, topic, payload, want string }{
		{"topic", "cmd", "ack", `{}`, "ack"},
		{"${metadata.topic}", "ack", "cmd", `{}`, "cmd"},
		{"${msg.kind}", "cmd", "", `{"kind":"ack"}`, "ack"},
		{"${msg.head.kind}", "", "", `{"head":{"kind":"cmd"}}`, "cmd"},
		{"${lower(msgType)}", "ACK", "", `{}`, "ack"},
		{"${split(metadata.topic, '/')[2]}", "", "dev/7/cmd", `{}`, "cmd"},
		{"a${metadata.topic}${msg.last}", "", "c", `{"last":"k"}`, "ack"},
		{"topic", "cmd", "status", `{}`, `streamKey topic names the message "status", which is no stream; the streams are cmd, ack`},
	} {
		h := start(t, []node{sqlNode(transform, whichStream, "streamKey", c.key)})
		assert.Equal(t, c.want, streamOf(t, h, c.msgType, c.topic, c.payload), c.key)
	}
	h := start(t, []node{sqlNode(transform, whichStream, "streamKey", "${split(metadata.topic, '/')[2]}")})
	assert.Contains(t, streamOf(t, h, "cmd", "short", `{}`), "cannot name the message")
}

func TestEachRowOfAnArrayNamesItsOwnStream(t *testing.T) {
	h := start(t, []node{sqlNode(join, acked, "streamKey", "${msg.kind}")})
	h.send(`[{"kind":"cmd","id":1},{"kind":"nack","id":1},{"kind":"ack","id":1,"code":0}]`)
	weir.Flush(h)
	assert.Equal(t, []string{`[{"id":1,"code":0}]`}, h.data(streamEvent))
	failures := h.take(types.Failure)
	require.Len(t, failures, 1)
	assert.Equal(t, []string{"unknown_stream", `[{"kind":"nack","id":1}]`}, []string{failures[0].metadata["reason"], failures[0].data})
	assert.Regexp(t, "nack.*cmd.*ack", failures[0].metadata["errorMsg"])
}

func TestTopicFilters(t *testing.T) {
	for filter, topics := range map[string]map[string]bool{
		"dev/+/cmd": {"dev/7/cmd": true, "dev//cmd": true, "dev/cmd": false, "dev/7/8/cmd": false, "dev/7/cmd/": false, "Dev/7/cmd": false},
		"dev/#":     {"dev": true, "dev/": true, "dev/7/cmd": true, "device": false},
		"dev/+":     {"dev/": true, "dev": false},
		"+/+":       {"/a": true, "a": false, "$SYS/up": false},
		"#":         {"a/b": true, "a/$b": true, "$SYS/up": false, "": false},
		"$SYS/#":    {"$SYS/up": true, "SYS/up": false},
	} {
		h := start(t, []node{sqlNode(transform, whichStream, "streams", keys{"cmd": keys{"topic": filter}, "ack": keys{"type": "never"}})})
		for topic, matches := range topics {
			assert.Equal(t, matches, streamOf(t, h, "cmd", topic, `{}`) == "cmd", "%s against %s", topic, filter)
		}
	}
}

func TestTheNarrowestEntryOfStreamsWins(t *testing.T) {
	for _, c := range []struct{ cmd, ack keys }{
		{keys{"topic": "dev/7/x"}, keys{"topic": "dev/+/x"}},
		{keys{"topic": "dev/+/x"}, keys{"topic": "dev/#"}},
		{keys{"topic": "#", "type": "T"}, keys{"topic": "dev/7/x"}},
		{keys{"topic": "#"}, keys{"type": "T"}},
	} {
		h := start(t, []node{sqlNode(transform, whichStream, "streams", keys{"cmd": c.cmd, "ack": c.ack})})
		assert.Equal(t, "cmd", streamOf(t, h, "T", "dev/7/x", `{}`), c)
	}
}

func TestStreamsByUpstreamNodeAndType(t *testing.T) {
	streams := keys{"cmd": keys{"from": "left", "type": "T"}, "ack": keys{"type": "A"}}
	h := start(t, []node{sqlNode(transform, hot).named("left"), sqlNode(transform, whichStream, "streams", streams)}, "left Success q")
	const row = `{"id":1,"t":1}`
	assert.Equal(t, "cmd", streamOf(t, h, "T", "", row))
	assert.Equal(t, "ack", streamOf(t, h, "A", "", row))
	assert.Equal(t, `a message with type "cmd", topic "x" and upstream node "left" matches no entry of streams; the streams are cmd, ack`,
		streamOf(t, h, "cmd", "x", row))
	assert.Contains(t, streamOf(t, h, "T", "", row, types.WithStartNode("q")), "no upstream node")
}

func TestByDefaultTheTypeOrElseTheUpstreamNodeNamesTheStream(t *testing.T) {
	h := start(t, []node{sqlNode(transform, hot).named("cmd"), sqlNode(transform, whichStream)}, "cmd Success q")
	assert.Equal(t, "cmd", streamOf(t, h, "reading", "", `{"t":1}`))
	assert.Equal(t, "ack", streamOf(t, h, "ack", "", `{"t":1}`))

	entry := start(t, []node{sqlNode(transform, whichStream).named("cmd")})
	assert.Regexp(t, `type "reading".*no upstream node.*the streams are cmd, ack`, streamOf(t, entry, "reading", "", `[{},{}]`))
	assert.Contains(t, entry.log(), "rows rejected as unknown_stream: 2 more")
}

func TestOneStreamTakesEveryMessageUnlessItIsListed(t *testing.T) {
	const sql = "SELECT 'cmd' AS s FROM cmd"
	for _, key := range []string{"", "topic", "${msg.kind}"} {
		assert.Equal(t, "cmd", streamOf(t, start(t, []node{sqlNode(transform, sql, "streamKey", key)}), "other", "other", `{}`))
	}
	h := start(t, []node{sqlNode(transform, sql, "streams", keys{"cmd": keys{"topic": "a"}})})
	assert.Equal(t, "cmd", streamOf(t, h, "", "a", `{}`))
	assert.Contains(t, streamOf(t, h, "cmd", "b", `{}`), "matches no entry")
}

func TestBadNamingIsRefusedAtLoad(t *testing.T) {
	ack := keys{"type": "A"}
	for want, settings := range map[string][]any{
		"give only one":               {"streamKey", "topic", "streams", keys{"cmd": keys{"type": "C"}, "ack": ack}},
		"did you mean cmd?":           {"streams", keys{"cmds": keys{"type": "C"}, "ack": ack}},
		`no entry for "cmd"`:          {"streams", keys{"ack": ack}},
		"needs a topic, from or type": {"streams", keys{"cmd": keys{"topik": "a"}, "ack": ack}},
		"the same conditions":         {"streams", keys{"cmd": ack, "ack": ack}},
		`"a/#/b" is no MQTT filter`:   {"streams", keys{"cmd": keys{"topic": "a/#/b"}, "ack": ack}},
		`"a/b+" is no MQTT filter`:    {"streams", keys{"cmd": keys{"topic": "a/b+"}, "ack": ack}},
		"shared subscription":         {"streams", keys{"cmd": keys{"topic": "$share/g/a"}, "ack": ack}},
		"a ${ with no }":              {"streamKey", "${msg.kind"},
		"streamKey ${1 +}":            {"streamKey", "${1 +}"},
	} {
		_, err := load(t, dsl(t, []node{sqlNode(join, acked, settings...)}))
		assert.ErrorContains(t, err, want)
	}
}
