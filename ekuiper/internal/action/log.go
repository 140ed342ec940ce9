package action

const logNode = "x/streamToLog"

func logSink(a *action) Node { return a.withBodies(logNode, settings{}) }

func nopSink(a *action) Node {
	return a.withBodies(logNode, settings{"discard": !a.Bool("log", false)})
}
