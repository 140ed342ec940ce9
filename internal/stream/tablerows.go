package stream

import "github.com/weirsql/weir/engine"

// TableRows yields the rows of the tables that the job has loaded, and of those that keep their last few, each with its table's name
// as its stream. The rows are borrowed, and the job waits meanwhile.
func (j *Job) TableRows(yield func(engine.Row) bool) {
	j.Lock()
	defer j.Unlock()
	if j.machine == nil {
		return
	}
	for row := range j.running.tables().All {
		if !yield(row) {
			return
		}
	}
	j.machine.pipeline.ScanRows()(yield)
}
