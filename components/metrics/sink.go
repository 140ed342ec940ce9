package metrics

// Sink is the figures of one of Weir's sinks at one moment. The counts start at
// zero with the process, and go on through every reload that keeps the node's id.
type Sink struct {
	// ID and Type are the node's in its chain.
	ID, Type string

	// Written counts the rows that the other system has taken, and Refused those that it never will.
	Written, Refused int64
	// Repeats counts the rows that came again, and were passed over.
	Repeats int64
	// Writes counts the batches that were written, and FailedWrites the attempts that failed.
	Writes, FailedWrites int64

	// Fault is the cause of the outage that the sink is in, or nil. It holds no secret.
	Fault error
	// LastError is that of the latest failed write, and stays after the outage. It holds no secret.
	LastError string
}
