package sink

// Starter is a Writer that has something to open before its first rows come.
type Starter interface {
	Writer
	// Start is called after each load of the node's chain that has succeeded. It must not wait for another system.
	Start() error
}

// Start implements [rulehost.Starter].
func (n *node[C]) Start() {
	starter, starts := n.loop.writer.(Starter)
	if !starts {
		return
	}
	n.loop.turn.Lock()
	defer n.loop.turn.Unlock()
	if n.loop.closed {
		return
	}
	if err := starter.Start(); err != nil {
		n.log.Warnf("it cannot start, and tries again with each write: %v", err)
		n.setOutage(err)
	}
}
