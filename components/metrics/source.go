package metrics

import "github.com/weirsql/weir/engine"

// Source is the figures of one of Weir's endpoints at one moment. The counts start at
// zero with the endpoint, and go on through every reload that leaves its configuration as it is.
type Source struct {
	// ID and Type are the endpoint's in its chain.
	ID, Type string

	// Connected is false until the source is open, and while it is away. Finished is set once it has nothing more to give.
	Connected, Finished bool
	// Fault says why no message can flow. It is nil for a healthy source.
	Fault error

	// Messages counts those that were read, and Bytes their size.
	Messages, Bytes int64
	// Taken counts the messages that the chain is done with, by whatever relation.
	Taken int64
	// Rejected counts those of them that the source itself sent down Failure,
	// and Unrouted those that no router wanted.
	Rejected map[engine.Reason]int64
	Unrouted int64
	// Repeats counts those that a server sent again, and that the source knew the chain to have had.
	Repeats int64
	// Retries counts the times that a message was sent again, and Reconnects the attempts to connect after a fault.
	Retries, Reconnects int64
	// QueueDepth counts the rows that have been published to an endpoint/streamMemory, and that its chain has yet to take.
	QueueDepth int
}
