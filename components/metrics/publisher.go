package metrics

import "github.com/weirsql/weir/engine"

// Publisher is the figures of one x/streamPublish node at one moment, in rows. The counts
// start at zero with the process, and go on through every reload that keeps the node's id.
type Publisher struct {
	// ID is the node's in its chain.
	ID string
	// Published went to at least one subscriber, and Unheard had none.
	Published, Unheard int64
	Rejected           map[engine.Reason]int64
}
