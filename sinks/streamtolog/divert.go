package streamtolog

import "sync"

// diversions has a func([]byte) under the id of each chain that is diverted.
var diversions sync.Map

// Divert gives each body of a chain's log sinks to take, in place of the log, until undo is called. take must not keep the bytes.
func Divert(chainID string, take func(body []byte)) (undo func()) {
	diversions.Store(chainID, take)
	return func() { diversions.Delete(chainID) }
}
