package chaintest

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/rulego/rulego/api/types"
	"github.com/rulego/rulego/components/action"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheClockStartsAtMidnightAndMovesOnlyByWaits(t *testing.T) {
	passes(t, chainOf("", transform("SELECT CAST(now() AS TIMESTAMP) AS at FROM stream")), `
		in {}
		out {"at": "2026-01-01T00:00:00Z"}
		wait 365d 1s
		in {}
		out {"at": "2027-01-01T00:00:01Z"}`)
}

func TestDelayedMessagesLeaveOnTimeAndInOrder(t *testing.T) {
	var ins, outs strings.Builder
	for i := range 20 {
		fmt.Fprintf(&ins, "in {\"n\": %d}\n", i)
		fmt.Fprintf(&outs, "out sink {\"n\": %d}\n", i)
	}
	chain := chainOf("", `{"id": "day", "type": "delay", "configuration": {"delayMs": "86400000"}}, {"id": "sink", "type": "mqttClient"}`, "day Success sink")
	passes(t, chain, ins.String()+"wait 23h59m59s\nwait 1s\n"+outs.String()+"in {}")
}

func TestTheDecodersRateLimitFollowsTheClock(t *testing.T) {
	passes(t, chainOf("", `{"id": "d", "type": "x/streamDecode", "configuration": {"interval": "1h"}}`), `
		in {"n": 1}
		in {"n": 2}
		wait 59m
		wait 1m
		out {"n": 2}`)
}

func TestATopicLeadsToItsSubscribers(t *testing.T) {
	chain := chainOf(`{"type": "endpoint/streamMemory", "routers": [{"from": {"path": "a"}, "to": {"path": "c:q"}}]}`,
		`{"id": "out", "type": "x/streamPublish", "configuration": {"topic": "a"}},`+
			aggregator("q", "SELECT count(*) AS n FROM stream GROUP BY TumblingWindow('1h') WITH (TIMESTAMP = 'ts', MAXOUTOFORDERNESS = '10s')"))
	passes(t, chain, `
		in {"ts": "2025-03-01T08:00:05Z"}
		wait 1d
		flush
		out {"n": 1}`)
}

func TestAResultThatANodeFailsIsRejectedOnce(t *testing.T) {
	chain := chainOf("", aggregator("q", "SELECT count(*) AS n FROM stream GROUP BY TumblingWindow('1m')")+
		`, {"id": "script", "type": "jsTransform", "configuration": {"jsScript": "throw new Error('no')"}}`, "q stream_event script")
	passes(t, chain, "in {}\nwait 1m\nreject script failed\nwait 1h\nflush")
}

func TestEachTranscriptStartsAfresh(t *testing.T) {
	chain := chainOf("", `
		{"id": "get", "type": "cacheGet", "configuration": {"keys": [{"level": "global", "key": "seen"}], "outputMode": 0}},
		{"id": "sink", "type": "mqttClient"},
		{"id": "set", "type": "cacheSet", "configuration": {"items": [{"level": "global", "key": "seen", "value": "yes", "ttl": "1h"}]}}`,
		"get Success sink", "get Failure sink", "sink Success set")
	for range 2 {
		passes(t, chain, "in {}\nout meta.seen=\"\" {}\nin {}\nout meta.seen=yes {}")
	}
}

func TestALineThatNeverEndsIsGivenUp(t *testing.T) {
	release := make(chan struct{})
	defer close(release)
	action.Functions.Register("stuck", func(ctx types.RuleContext, message types.RuleMsg) {
		<-release
		ctx.TellSuccess(message)
	})
	chain := chainOf("", `{"id": "f", "type": "functions", "configuration": {"functionName": "stuck"}}`)
	_, err := playWith(t, Player{Patience: 500 * time.Millisecond}, chain, "wait 1s\nin {}")
	require.ErrorIs(t, err, ErrStuck)
	assert.ErrorContains(t, err, "t:2: ")
}
