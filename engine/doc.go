// Package engine runs Weir's streaming SQL over rows of JSON. It knows nothing of RuleGo.
//
// Most programs need only [Run], whose [Runner] owns the clock, is safe for
// concurrent use, and calls a function with each result.
//
// Beneath it, [Compile] checks and plans a [Query], and [Query.Start] gives a
// [Pipeline]: a deterministic state machine that starts no goroutine and reads
// no clock. The same calls always give the same bytes out, which suits tests,
// replays and hosts with a scheduler of their own.
//
// Every row is used, filtered by the query, or rejected with a [Reason].
//
// Functions and aggregates of your own are registered with StreamSQL's package
// [github.com/rulego/streamsql/functions], at any time before a query that
// calls them is compiled. Removing one leaves compiled queries running.
package engine
