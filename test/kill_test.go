//go:build unix

package test

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/rulego/rulego/api/types"
	"github.com/rulego/streamsql/functions"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir"
)

const (
	killedMessages = 3000
	kills          = 50
)

// A sender cannot know whether the message that a crash left unanswered was taken. Here each query
// passes its rows through noted, which tells: a row is evaluated only once it is in the log.
var killedQueries = []struct{ id, nodeType, sql string }{
	{"window", aggregator, "SELECT id, count(*) AS n, sum(v) AS total FROM s WHERE noted(message, v) > 5 GROUP BY id, SlidingWindow('3s', '1s') WITH (TIMESTAMP='ts')"},
	{"join", join, "SELECT c.id AS id, c.v AS sent, a.v AS got FROM cmd c LEFT JOIN ack a WITHIN 1 SECONDS " +
		"ON noted(c.message, c.id) = noted(a.message, a.id) WITH (TIMESTAMP='ts')"},
	{"pattern", aggregator, "SELECT * FROM (SELECT id, ts, noted(message, v) AS v FROM s) MATCH_RECOGNIZE (PARTITION BY id ORDER BY ts " +
		"MEASURES low.v AS low, count(high.*) AS highs, again.v AS again PATTERN (low high+ again) " +
		"DEFINE low AS v < 40, high AS v >= 40, again AS v < 40) WITH (TIMESTAMP='ts')"},
}

// killedMessage returns the same message for a number in every process.
func killedMessage(number int) (to string, msg types.RuleMsg) {
	random := rand.New(rand.NewPCG(1, uint64(number)))
	rows := make([]string, 1+random.IntN(3))
	for i := range rows {
		rows[i] = fmt.Sprintf(`{"message":%d,"ts":%d,"id":%d,"v":%d}`, number, number*40+i, random.IntN(6), random.IntN(100))
	}
	if random.IntN(10) == 0 {
		rows = append(rows, `{"v":"no time"}`)
	}
	stream := []string{"cmd", "ack"}[random.IntN(2)]
	return killedQueries[number%len(killedQueries)].id, types.NewMsg(0, stream, types.JSON, nil, "["+strings.Join(rows, ",")+"]")
}

// TestProcessToKill is the child of the test below. It reports on standard output, which has no buffer to lose.
func TestProcessToKill(t *testing.T) {
	var dir, durability string
	var taken, last int
	if n, _ := fmt.Sscanf(os.Getenv("WEIR_KILLED"), "%q %s %d %d", &dir, &durability, &taken, &last); n == 0 {
		t.Skip("it runs as the child of TestAProcessThatIsKilledGivesTheResultsOfOneThatIsNot")
	}
	var mu sync.Mutex
	require.NoError(t, functions.RegisterCustomFunction("noted", functions.TypeMath, "test", "", 2, 2, func(_ *functions.FunctionContext, args []any) (any, error) {
		mu.Lock()
		defer mu.Unlock()
		if number := int(args[0].(float64)); number > taken {
			taken = number
			fmt.Println("taken", number)
		}
		return args[1], nil
	}))
	sink := sinkNode(t, func(ctx types.RuleContext, msg types.RuleMsg) {
		fmt.Println("result", ctx.From().GetNodeId().Id, msg.Metadata.GetValue("resultId"), msg.GetData())
		ctx.TellSuccess(msg)
	})
	nodes, connections := []node{sink}, []string{}
	for _, q := range killedQueries {
		nodes = append(nodes, keeping(q.nodeType, q.sql, dir, "durability", durability, "checkpointInterval", "3ms", "queueSize", 8).named(q.id))
		connections = append(connections, q.id+" stream_event sink")
	}
	h := start(t, nodes, connections...)
	weir.Drain(h)
	mu.Lock()
	next := taken + 1
	mu.Unlock()
	for ; next <= last; next++ {
		to, msg := killedMessage(next)
		h.OnMsgAndWait(msg, types.WithStartNode(to))
		fmt.Println("answered", next)
	}
	if last < killedMessages {
		_, _ = os.Stdin.Read(make([]byte, 1)) // until the kill
		return
	}
	weir.Flush(h)
	assert.NotRegexp(t, "set aside|new ids|abandoned", strings.ReplaceAll(h.log(), "its end was set aside", ""))
	for _, figures := range weir.Metrics(h) {
		assert.Len(t, figures.Rejected, min(1, int(figures.Rejected["no_timestamp"])), figures.Rejected)
		fmt.Println("rows", figures.In, figures.Used+figures.Filtered+figures.Rejected["no_timestamp"])
	}
}

// lives gathers what the processes that share one state have reported.
type lives struct {
	dir             string
	taken, answered int
	rows            int
	payloads        map[string]string   // by resultId
	results         map[string][]string // by node, with no resultId twice
}

func newLives(t *testing.T) *lives {
	t.Helper()
	return &lives{dir: t.TempDir(), payloads: map[string]string{}, results: map[string][]string{}}
}

// live runs a process, and kills it on hearing that it has answered the message killAt, by when it is somewhere beyond.
func (l *lives) live(t *testing.T, durability string, killAt, last int) {
	t.Helper()
	child := exec.Command(os.Args[0], "-test.run=^TestProcessToKill$")
	child.Env = append(os.Environ(), fmt.Sprintf("WEIR_KILLED=%q %s %d %d", l.dir, durability, l.taken, last), "GORACE=atexit_sleep_ms=0 halt_on_error=1")
	output, err := child.StdoutPipe()
	require.NoError(t, err)
	_, err = child.StdinPipe()
	require.NoError(t, err)
	child.Stderr = child.Stdout
	require.NoError(t, child.Start())
	var other []string
	for lines := bufio.NewScanner(output); lines.Scan(); {
		if !l.hear(t, strings.SplitN(lines.Text(), " ", 4)) {
			other = append(other, lines.Text())
		}
		if killAt > 0 && l.answered >= killAt {
			if l.answered < killedMessages/kills {
				_, err := load(t, dsl(t, []node{keeping(aggregator, hourly, l.dir).named("window")}))
				require.ErrorContains(t, err, "in use by another process")
			}
			require.NoError(t, child.Process.Signal(syscall.SIGKILL))
			killAt = -1
		}
	}
	err = child.Wait()
	if killAt == 0 {
		require.NoError(t, err, strings.Join(other, "\n"))
	} else {
		require.EqualError(t, err, "signal: killed", strings.Join(other, "\n"))
	}
	require.LessOrEqual(t, l.answered, l.taken)
}

func (l *lives) hear(t *testing.T, words []string) (understood bool) {
	t.Helper()
	switch words[0] {
	case "taken":
		l.taken, _ = strconv.Atoi(words[1])
	case "answered":
		l.answered, _ = strconv.Atoi(words[1])
	case "rows":
		assert.Equal(t, words[1], words[2], "in = used + filtered + rejected")
		rows, _ := strconv.Atoi(words[1])
		l.rows += rows
	case "result":
		node, id, payload := words[1], words[2], words[3]
		if earlier, repeated := l.payloads[id]; repeated {
			assert.Equal(t, earlier, payload, "two results share an id")
		} else {
			l.payloads[id], l.results[node] = payload, append(l.results[node], payload)
		}
	default:
		return false
	}
	return true
}

func TestAProcessThatIsKilledGivesTheResultsOfOneThatIsNot(t *testing.T) {
	t.Parallel()
	undisturbed, rows := newLives(t), 0
	undisturbed.live(t, "log", 0, killedMessages)
	for number := 1; number <= killedMessages; number++ {
		_, msg := killedMessage(number)
		rows += strings.Count(msg.GetData(), "{")
	}
	require.Equal(t, rows, undisturbed.rows)

	const stride = killedMessages / (kills + 1)
	killed, random := newLives(t), rand.New(rand.NewPCG(5, 5))
	for kill := range kills {
		// The process stops short of the next stretch, so that every kill finds it with messages still to answer.
		killed.live(t, []string{"log", "log", "log", "sync"}[kill%4], kill*stride+1+random.IntN(stride/2), (kill+1)*stride)
	}
	killed.live(t, "log", 0, killedMessages)

	for _, q := range killedQueries {
		want, got := undisturbed.results[q.id], killed.results[q.id]
		require.Greater(t, len(want), 50, q.id)
		require.True(t, slices.Equal(want, got), "%s: %d results, and %d after the kills", q.id, len(want), len(got))
	}
}
