// Package prepare has rows prepared on other cores, while one goroutine gives them to a pipeline in order.
package prepare

import (
	"slices"
	"sync"

	"github.com/weirsql/weir/engine"
)

// MostCores is the largest parallelism. Far fewer cores prepare rows faster than one can apply them.
const MostCores = 256

// Pool prepares the rows of one query. Its goroutines run only while it has tasks, so it needs no closing.
type Pool struct {
	query *engine.Query
	// helpers is how many goroutines it may run, beside the one that awaits the tasks.
	helpers int

	mutex   sync.Mutex
	ended   sync.Cond
	queue   []*Task
	running int
	idle    []*engine.Preparer
}

// Task is rows to prepare, and the memory for that. It can be submitted again once its rows have been pushed.
type Task struct {
	rows     []engine.Row
	prepared engine.Prepared
	// isRunning needs the pool's lock.
	isRunning bool
}

// NewPool returns a pool that keeps so many cores busy, with that of the pipeline. For one core it prepares nothing.
func NewPool(query *engine.Query, cores int) *Pool {
	p := &Pool{query: query, helpers: cores - 1}
	p.ended.L = &p.mutex
	return p
}

// Ahead returns how many tasks must be under way to keep the cores busy.
func (p *Pool) Ahead() int {
	const most = 32
	if p.helpers == 0 {
		return 1
	}
	return min(4+2*p.helpers, most)
}

// Submit starts on rows, which must not be touched until Await returns. Any goroutine may call it.
func (p *Pool) Submit(t *Task, rows []engine.Row) {
	if p.helpers == 0 || len(rows) == 0 {
		return
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	t.rows, p.queue = rows, append(p.queue, t)
	if p.running < p.helpers {
		p.running++
		go p.help()
	}
}

// Await returns once the task's rows can be pushed. If they are still being prepared, it prepares others meanwhile.
// If nobody has begun on them they stay as they are, since the pipeline does the same work faster itself.
func (p *Pool) Await(t *Task) {
	if p.helpers == 0 {
		return
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if at := slices.Index(p.queue, t); at >= 0 {
		p.queue = slices.Delete(p.queue, at, at+1)
	}
	for t.isRunning {
		if !p.runNext() {
			p.ended.Wait()
		}
	}
	t.rows = nil
}

func (p *Pool) help() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for p.runNext() {
	}
	p.running--
}

// runNext prepares the first task that waits, and reports whether there was one. It releases the lock meanwhile.
func (p *Pool) runNext() bool {
	if len(p.queue) == 0 {
		return false
	}
	t := p.queue[0]
	p.queue, t.isRunning = slices.Delete(p.queue, 0, 1), true
	var preparer *engine.Preparer
	if last := len(p.idle) - 1; last >= 0 {
		preparer, p.idle = p.idle[last], p.idle[:last]
	}
	p.mutex.Unlock()
	if preparer == nil {
		preparer = p.query.NewPreparer()
	}
	preparer.Prepare(t.rows, &t.prepared)
	p.mutex.Lock()
	p.idle, t.isRunning = append(p.idle, preparer), false
	p.ended.Broadcast()
	return true
}
