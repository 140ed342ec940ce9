package weir

import (
	"errors"
	"slices"
	"time"

	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir/internal/rulehost"
	"github.com/weirsql/weir/internal/stream"
)

// DeadLetter is a message that a node of the chain kept refusing. It is kept until it is sent again or dropped.
type DeadLetter struct {
	// Node is the id of the SQL node that gave it, and Sink that of the node which refused it.
	// A sink in a chain that the node's own calls has that chain's id and a slash before its own.
	Node, Sink string
	// Error is the sink's last, and Since the time when the message began to wait for it.
	Error string
	Since time.Time
	// Message is as it came to the sink.
	Message types.RuleMsg
}

// DeadLetters returns those of a chain's SQL nodes, or of the ones whose ids are given, oldest first for each node.
// After an error it still returns all that it could read.
func DeadLetters(ruleEngine types.RuleEngine, nodeIDs ...string) (letters []DeadLetter, err error) {
	for _, b := range bindingsOf(ruleEngine, nodeIDs) {
		err = errors.Join(err, b.Job.Backlogs.DeadLetters(func(l *stream.Letter) {
			letters = append(letters, DeadLetter{Node: b.ID, Sink: l.To.String(), Error: l.Error, Since: l.HeldAt, Message: rulehost.LetterMsg(l)})
		}))
	}
	return letters, err
}

// ResendDeadLetters sends the same letters to their sinks again, after any backlog, and returns how many they are.
// It does not wait for that; [Flush] and [Drain] do. One that is refused again is a dead letter again.
func ResendDeadLetters(ruleEngine types.RuleEngine, nodeIDs ...string) (count int) {
	for _, b := range bindingsOf(ruleEngine, nodeIDs) {
		count += b.Job.Backlogs.ResendDeadLetters()
	}
	return count
}

// DropDeadLetters deletes the same letters, and returns how many they were.
func DropDeadLetters(ruleEngine types.RuleEngine, nodeIDs ...string) (count int, err error) {
	for _, b := range bindingsOf(ruleEngine, nodeIDs) {
		dropped, failure := b.Job.Backlogs.DropDeadLetters()
		count += dropped
		err = errors.Join(err, failure)
	}
	return count, err
}

func bindingsOf(ruleEngine types.RuleEngine, nodeIDs []string) []*rulehost.Binding {
	return slices.DeleteFunc(rulehost.BindingsIn(rulehost.RootOf(ruleEngine)), func(b *rulehost.Binding) bool {
		return len(nodeIDs) > 0 && !slices.Contains(nodeIDs, b.ID)
	})
}
