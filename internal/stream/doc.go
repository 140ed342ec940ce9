// Package stream is Weir's runtime. It knows nothing of RuleGo.
//
// A [Job] is one query with its log, its outbox and its backlogs. For each batch it does four things, in this order:
//
//	append to the log → apply to the engine → keep the results → acknowledge the input
//
// Nothing is applied before it is in the log, and nothing is acknowledged before it is applied. The engine is
// deterministic, so the log gives the same state and the same results again after a crash.
//
// Each message has a [Position], which is in the same log record as its rows. A sender that is unsure
// whether a message was taken just sends it again, and each job tells for itself whether it is a repeat.
//
// A job gives out two kinds of message. An answer is what became of one input, such as a transform's result.
// Its sender carries it on, and the job keeps a copy until [Job.Settle]. Results that belong to no input,
// such as a window's, wait in the outbox, from which the job sends them to its [Chain] in order.
//
// A message of either kind that a node of the chain fails goes to that node's backlog, by [Backlogs.Hold].
// It has then left the outbox. It is tried until the node takes it, or becomes a dead letter.
package stream
