package stream

import (
	"cmp"
	"errors"
	"io"

	"github.com/weirsql/weir/internal/statedir"
	"github.com/weirsql/weir/internal/stream/journal"
)

// letterOverhead is about what a queue adds to each letter.
const letterOverhead = 12

// letters is a queue of them, with its size.
type letters struct {
	name  string
	queue *journal.Queue // nil until the first letter
	rows  int
	bytes int64
	// head is the first letter, once it has been read, and headBytes its size.
	head      *Letter
	headBytes int64
	// marks are the positions that the queue has had, so that a sender's repeat is not added again.
	marks marks
	// endsBatch is set if a batch may have been sent that ends with the last letter.
	endsBatch bool
}

func (q *letters) count() int {
	if q.queue == nil {
		return 0
	}
	return q.queue.Len()
}

// open reads what an earlier run has left in the queue's directory, which is in dir.
func (q *letters) open(dir *statedir.Dir, report func(error)) error {
	var unreadable error
	queue, err := journal.ReadQueue(dir.Sub(q.name), func(record []byte) {
		l, err := decodeLetter(record)
		if err != nil {
			unreadable = err
			return
		}
		q.grow(l, len(record))
	}, report)
	q.queue = queue
	q.endsBatch = q.count() > 0
	return cmp.Or(err, unreadable)
}

func (q *letters) grow(l *Letter, size int) {
	q.rows += l.rows()
	q.bytes += int64(size + letterOverhead)
	q.marks.advance(&l.Position)
}

// push adds a letter, whose stored form is record.
func (q *letters) push(dir *statedir.Dir, l *Letter, record journal.Bytes, sync bool) error {
	if q.queue == nil {
		if err := q.open(dir, func(error) {}); err != nil {
			return err
		}
	}
	if err := q.queue.Append(record, sync); err != nil {
		return err
	}
	q.grow(l, len(record))
	q.endsBatch = false
	return nil
}

// errVanished is for letters that were written, and can no longer be read.
var errVanished = errors.New("its files have been damaged or removed")

// first returns the first letter of a queue that is not empty. After errVanished, the queue is empty.
func (q *letters) first() (*Letter, error) {
	if q.head != nil {
		return q.head, nil
	}
	record, err := q.queue.At(0)
	if errors.Is(err, io.EOF) {
		return nil, errors.Join(errVanished, q.erase())
	}
	if err != nil {
		return nil, err
	}
	q.head, err = decodeLetter(record)
	q.headBytes = int64(len(record) + letterOverhead)
	return q.head, err
}

func (q *letters) at(index int) (*Letter, error) {
	record, err := q.queue.At(index)
	if err != nil {
		return nil, err
	}
	return decodeLetter(record)
}

// each gives visit a copy of each letter with its size, until that returns false or one cannot be read.
func (q *letters) each(visit func(l *Letter, size int64) bool) {
	if q.count() == 0 {
		return
	}
	_ = q.queue.All(func(record []byte) error {
		l, err := decodeLetter(record)
		if err == nil && !visit(l, int64(len(record)+letterOverhead)) {
			return io.EOF
		}
		return err
	})
}

// pop removes the letter that first has returned.
func (q *letters) pop() error { return q.popBatch([]*Letter{q.head}, []int64{q.headBytes}) }

// popBatch removes the first of the letters that each has given.
func (q *letters) popBatch(batch []*Letter, sizes []int64) error {
	for i, l := range batch {
		q.rows -= l.rows()
		q.bytes -= sizes[i]
	}
	q.head = nil
	err := q.queue.Pop(len(batch))
	if q.queue.Len() == 0 {
		q.rows, q.bytes, q.endsBatch = 0, 0, false
	}
	return err
}

func (q *letters) erase() error {
	q.rows, q.bytes, q.head = 0, 0, nil
	if q.queue == nil {
		return nil
	}
	return q.queue.Erase()
}

// copyTo returns a queue in another directory that has the same letters, after any that it had already.
func (q *letters) copyTo(dir *statedir.Dir, report func(error)) (*letters, error) {
	copied := &letters{name: q.name}
	err := copied.open(dir, report)
	if err != nil || q.count() == 0 {
		return copied, err
	}
	return copied, q.queue.All(func(record []byte) error {
		l, err := decodeLetter(record)
		if err != nil {
			return err
		}
		return copied.push(dir, l, record, false)
	})
}

func (q *letters) close() {
	if q.queue != nil {
		q.queue.Close()
	}
}
