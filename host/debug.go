package host

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir/internal/secret"
)

const (
	// mostDebugLines is how many one node prints in a second.
	mostDebugLines = 10
	// mostDebugBytes is how much of a message a line shows.
	mostDebugBytes = 512
)

// debugLog prints the messages that enter and leave a node with debugMode.
type debugLog struct {
	to io.Writer

	mutex sync.Mutex
	// lines counts each node's messages in its current second. A node has an entry only during one.
	lines map[debugNode]int
}

type debugNode struct{ chain, id string }

func (n debugNode) String() string { return fmt.Sprintf("debug: chain %q node %q", n.chain, n.id) }

func newDebugLog(to io.Writer) *debugLog { return &debugLog{to: to, lines: map[debugNode]int{}} }

// print is RuleGo's OnDebug.
func (l *debugLog) print(chain, direction, id string, message types.RuleMsg, relation string, err error) {
	node := debugNode{chain, id}
	if !l.admits(node) {
		return
	}
	what := "in"
	if direction != types.In {
		what = "out by " + relation
	}
	if err != nil {
		what += " (" + debugText(err.Error()) + ")"
	}
	fmt.Fprintf(l.to, "%s: %s: %s\n", node, what, debugText(message.GetData()))
}

func (l *debugLog) admits(node debugNode) bool {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.lines[node] == 0 {
		time.AfterFunc(time.Second, func() { l.endSecond(node) })
	}
	l.lines[node]++
	return l.lines[node] <= mostDebugLines
}

func (l *debugLog) endSecond(node debugNode) {
	l.mutex.Lock()
	leftOut := l.lines[node] - mostDebugLines
	delete(l.lines, node)
	l.mutex.Unlock()
	if leftOut > 0 {
		fmt.Fprintf(l.to, "%s: %d more in that second were left out\n", node, leftOut)
	}
}

// debugText returns the start of a text, on one line, with no secret and nothing that a terminal would obey.
func debugText(text string) string {
	start, isCut := secret.Start(text, mostDebugBytes)
	if isCut {
		start += "…"
	}
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, start)
}
