package journal

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/weirsql/weir/internal/statedir"
)

const (
	cursorName = "cursor"
	// queueSegmentBytes bounds what a queue keeps on disk of the records that have left it.
	queueSegmentBytes = 1 << 20
)

// Queue is a log with a cursor: records are added at its end, and leave from its start.
// An empty queue has no files. It is not safe for concurrent use.
type Queue struct {
	dir *statedir.Dir
	// segments are those from the head's on.
	segments []queueSegment
	// head is the place of the first record, and last that of the latest.
	head, last place
	count      int

	tail   *appender     // of the last segment, or nil if the next record starts a new one
	cursor statedir.File // nil until it is first written
	// reading is the segment that was read last.
	reading     statedir.File
	readingName int64
	reader      *bufio.Reader
}

type queueSegment struct{ name, size int64 }

// place is where a record starts, or where the search for it does.
type place struct{ segment, offset int64 }

// ReadQueue finds a queue's records and gives each to visit, in order. It changes no file, so it can read a queue
// that another process owns. report hears of damage, which costs only the records that it touches.
func ReadQueue(dir *statedir.Dir, visit func(record []byte), report func(error)) (*Queue, error) {
	names, err := dir.Names()
	if err != nil {
		return nil, err
	}
	q := &Queue{dir: dir, head: readCursor(dir)}
	for _, name := range names {
		number, isSegment := segmentStart(name)
		if !isSegment || number < q.head.segment {
			continue
		}
		_, err := dir.Read(name, func(file io.Reader) error { return q.scan(file, number, visit, report) })
		if err != nil {
			return nil, fmt.Errorf("%s: %w", dir.Path(name), err)
		}
	}
	return q, nil
}

// readCursor returns the queue's very start if the cursor is missing or damaged.
func readCursor(dir *statedir.Dir) (head place) {
	_, _ = dir.Read(cursorName, func(file io.Reader) error {
		f, err := readMagic(file, queueMagic)
		if err != nil {
			return err
		}
		content, err := f.next()
		if len(content) == 16 {
			head = place{int64(binary.LittleEndian.Uint64(content)), int64(binary.LittleEndian.Uint64(content[8:]))}
		}
		return err
	})
	return head
}

func (q *Queue) scan(file io.Reader, segment int64, visit func([]byte), report func(error)) error {
	f := &frames{Reader: bufio.NewReader(file)}
	start, _ := f.Peek(magicBytes)
	if len(start) == magicBytes && string(start[:len(queueMagic)]) == queueMagic && start[len(queueMagic)] > Format {
		return ErrNewer
	}
	from := int64(magicBytes)
	if segment == q.head.segment {
		from = max(from, q.head.offset)
	}
	skipped, _ := f.Discard(int(from))
	f.offset = int64(skipped)
	for {
		at := place{segment, f.offset}
		record, damaged, err := f.nextSound()
		if errors.Is(err, io.EOF) { // a torn end is a record that was never acknowledged
			q.segments = append(q.segments, queueSegment{segment, f.offset})
			return nil
		}
		if err != nil {
			return err
		}
		if damaged {
			report(fmt.Errorf("%s is damaged after %d bytes, and the messages there are lost", q.dir.Path(segmentName(segment)), at.offset))
		}
		if q.count == 0 {
			q.head = at
		}
		q.last = at
		q.count++
		visit(record)
	}
}

// Len is the number of records.
func (q *Queue) Len() int { return q.count }

// Append adds a record. With sync it waits until the disk has it.
func (q *Queue) Append(r Record, sync bool) error {
	if q.count == 0 {
		if err := q.start(); err != nil {
			return err
		}
	}
	if q.tail == nil || q.tail.size >= queueSegmentBytes {
		if err := q.startSegment(); err != nil {
			return err
		}
	}
	segment := &q.segments[len(q.segments)-1]
	at := place{segment.name, q.tail.size}
	if err := q.tail.append(r, sync); err != nil {
		return err
	}
	segment.size = q.tail.size
	if q.count == 0 {
		q.head = at
	}
	q.last = at
	q.count++
	return nil
}

// start readies an empty queue's directory. The cursor gets its room now, so that a full disk cannot keep it from moving.
func (q *Queue) start() error {
	if err := q.Erase(); err != nil {
		return err
	}
	if err := q.dir.Create(); err != nil {
		return err
	}
	return q.saveCursor()
}

func (q *Queue) startSegment() error {
	var name int64
	if len(q.segments) > 0 {
		name = q.segments[len(q.segments)-1].name + 1
	}
	tail, err := create(q.dir, segmentName(name), fileStart(queueMagic))
	if err != nil {
		return err
	}
	q.tail.close()
	q.tail = tail
	q.segments = append(q.segments, queueSegment{name, tail.size})
	return nil
}

func (q *Queue) saveCursor() error {
	if q.cursor == nil {
		file, err := q.dir.OpenFile(cursorName, os.O_WRONLY|os.O_CREATE)
		if err != nil {
			return err
		}
		q.cursor = file
	}
	content := binary.LittleEndian.AppendUint64(nil, uint64(q.head.segment))
	content = binary.LittleEndian.AppendUint64(content, uint64(q.head.offset))
	_, err := q.cursor.WriteAt(appendFrame(fileStart(queueMagic), Bytes(content)), 0)
	return err
}

// At returns the record at an index, from 0 for the first. It takes time in proportion to the index, unless that is the last.
// It returns io.EOF if records have been damaged or removed since they were written.
func (q *Queue) At(index int) (record []byte, err error) {
	at := q.head
	if index > 0 && index == q.count-1 {
		at, index = q.last, 0
	}
	for ; index >= 0 && err == nil; index-- {
		record, at, err = q.read(at)
	}
	return record, err
}

// All gives visit each record in order, until it fails.
func (q *Queue) All(visit func(record []byte) error) error {
	for at := q.head; ; {
		record, next, err := q.read(at)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = visit(record)
		}
		if err != nil {
			return err
		}
		at = next
	}
}

// read returns the first sound record from a place on, and the place after it.
func (q *Queue) read(at place) (record []byte, next place, err error) {
	for _, segment := range q.segments {
		if segment.name < at.segment {
			continue
		}
		if segment.name > at.segment {
			at = place{segment.name, int64(magicBytes)}
		}
		record, at.offset, err = q.readIn(segment, at.offset)
		if !errors.Is(err, io.EOF) && !errors.Is(err, fs.ErrNotExist) {
			return record, at, err
		}
	}
	return nil, at, io.EOF
}

func (q *Queue) readIn(segment queueSegment, offset int64) (record []byte, next int64, err error) {
	if offset >= segment.size {
		return nil, offset, io.EOF
	}
	if q.reading == nil || q.readingName != segment.name {
		file, err := q.dir.OpenFile(segmentName(segment.name), os.O_RDONLY)
		if err != nil {
			return nil, offset, err
		}
		closeFile(&q.reading)
		q.reading, q.readingName, q.reader = file, segment.name, bufio.NewReader(nil)
	}
	q.reader.Reset(io.NewSectionReader(q.reading, offset, segment.size-offset))
	f := frames{Reader: q.reader, offset: offset}
	record, _, err = f.nextSound()
	return record, f.offset, err
}

// Pop removes the first count records in one step. After an error they are gone all the same, but may be back after a restart.
func (q *Queue) Pop(count int) (err error) {
	if count >= q.count {
		return q.Erase()
	}
	next := q.head
	for range count {
		_, next, err = q.read(next)
		if errors.Is(err, io.EOF) {
			return q.Erase()
		}
		if err != nil {
			return err
		}
	}
	q.head = next
	q.count -= count
	err = q.saveCursor()
	for q.segments[0].name < q.head.segment {
		err = errors.Join(err, q.dir.Remove(segmentName(q.segments[0].name)))
		q.segments = q.segments[1:]
	}
	return err
}

// Erase empties the queue, and removes its files. The cursor goes last, since without it records would come back.
func (q *Queue) Erase() error {
	q.Close()
	*q = Queue{dir: q.dir}
	names, err := q.dir.Names()
	for _, name := range names {
		if _, isSegment := segmentStart(name); isSegment {
			err = errors.Join(err, q.dir.Remove(name))
		}
	}
	if _, exists := q.dir.Size(cursorName); exists && err == nil {
		err = q.dir.Remove(cursorName)
	}
	return err
}

// Close releases the queue's files. A later call opens them again.
func (q *Queue) Close() {
	q.tail.close()
	q.tail = nil
	closeFile(&q.cursor)
	closeFile(&q.reading)
}

func closeFile(file *statedir.File) {
	if *file != nil {
		_ = (*file).Close() // each write has reported its own error
		*file = nil
	}
}
