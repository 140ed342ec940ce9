package action

const logNode = "x/streamToLog"

func logSink(a *action) Node { return a.withBodies(logNode, settings{}) }

func nopSink(a *action) Node {
	discards := !a.Bool("log", false)
	node := a.withBodies(logNode, settings{"discard": discards})
	if discards { // nothing sees the order of the fields
		delete(node.Configuration, "sortKeys")
	}
	return node
}
