package stream

import (
	"sync"

	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/prepare"
)

// rowsPerTask takes about as long to prepare as another core takes to wake.
const rowsPerTask = 128

// spareTasks lets an idle job give their memory back.
var spareTasks = sync.Pool{New: func() any { return new(prepare.Task) }}

// ahead has rows prepared on other cores, while the pipeline takes those before them.
type ahead struct {
	pool *prepare.Pool
	rows []engine.Row
	// tasks has one for each rowsPerTask of the rows but the first, which the pipeline is about to take.
	tasks []*prepare.Task
}

// start follows finish. With a nil pool, or few rows, nothing is prepared.
func (a *ahead) start(pool *prepare.Pool, rows []engine.Row) {
	a.pool, a.rows = pool, rows
	for from := rowsPerTask; pool != nil && from < len(rows); from += rowsPerTask {
		task := spareTasks.Get().(*prepare.Task)
		a.tasks = append(a.tasks, task)
		pool.Submit(task, rows[from:min(from+rowsPerTask, len(rows))])
	}
}

// from returns the next rows from an index on, once they can be pushed.
func (a *ahead) from(index int) []engine.Row {
	if len(a.tasks) == 0 || index == len(a.rows) {
		return a.rows[index:]
	}
	piece := index / rowsPerTask
	if piece > 0 {
		a.pool.Await(a.tasks[piece-1])
	}
	return a.rows[index:min((piece+1)*rowsPerTask, len(a.rows))]
}

// finish returns once no other core reads the rows.
func (a *ahead) finish() {
	for _, task := range a.tasks {
		a.pool.Await(task)
		spareTasks.Put(task)
	}
	*a = ahead{}
}

// cores gives a job the pool for its query and its parallelism.
type cores struct {
	pool  *prepare.Pool
	query *engine.Query
	count int
}

// poolFor returns nil for one core.
func (c *cores) poolFor(query *engine.Query, count int) *prepare.Pool {
	if count <= 1 {
		*c = cores{}
	} else if query != c.query || count != c.count {
		*c = cores{prepare.NewPool(query, count), query, count}
	}
	return c.pool
}

// loneRows returns the row of each input that is no array, and a blank one for any other.
func loneRows(inputs []Input) []engine.Row {
	rows := make([]engine.Row, len(inputs))
	for i := range inputs {
		if in := &inputs[i]; in.reachesQuery() && in.elements == nil {
			rows[i] = engine.Row{Stream: in.Stream, JSON: in.object, Partition: in.Position.Partition}
		}
	}
	return rows
}
