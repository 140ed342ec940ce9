package rulehost

import "github.com/rulego/rulego/api/types"

// startingLine is a pool that holds tasks back until start. RuleGo counts each branch of a fork
// only as it submits it, so a quick first branch would pass for the end of them all.
type startingLine struct {
	pool    types.Pool // nil for a goroutine each
	started bool
	waiting []func()
}

func (l *startingLine) Submit(task func()) error {
	switch {
	case !l.started:
		l.waiting = append(l.waiting, task)
	case l.pool == nil:
		go task()
	default:
		return l.pool.Submit(task)
	}
	return nil
}

func (*startingLine) Release() {}

// start needs no lock: until then no task runs, so only its caller can have submitted any.
func (l *startingLine) start() {
	waiting := l.waiting
	l.started, l.waiting = true, nil
	for _, task := range waiting {
		if l.Submit(task) != nil {
			go task() // as RuleGo does when its pool is full
		}
	}
}
