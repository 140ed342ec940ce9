// Package journal has the files of the runtime, all made of checksummed records:
//
//   - a [Journal] is a job's checkpoint, and the log of what came after it;
//   - a [Queue] is a backlog, or a job's dead letters;
//   - a [Ledger] is how far a source has read.
package journal

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/weirsql/weir/internal/statedir"
)

const (
	checkpointName = "checkpoint"
	segmentPrefix  = "log-"
	tablesPrefix   = "tables-"
)

// Journal keeps a job's state. The records of its log are numbered from 0 for as long as the state
// lives. A segment is named for its first record, and a checkpoint tells the first that it does not cover.
//
// It is not safe for concurrent use, except that a checkpoint may be committed beside any call.
type Journal struct {
	dir   *statedir.Dir
	owner Owner

	// written is the number of the first record that is not in a file yet.
	written     int64
	held        []byte
	heldRecords int64
	segment     *appender // nil until there is something to write

	// logBytes is the size of the log since the last checkpoint, and checkpointBytes the size of that.
	logBytes, checkpointBytes int64

	// committing is locked from the staging of a checkpoint to the end of its commit.
	committing sync.Mutex
}

// New returns the journal in a locked directory. Call Recover or SetAside next.
func New(dir *statedir.Dir) *Journal { return &Journal{dir: dir} }

// Sizes returns the bytes of the last checkpoint, and of the log since then.
func (j *Journal) Sizes() (checkpoint, log int64) { return j.checkpointBytes, j.logBytes }

// Hold keeps a record for the next write, however many fail before it.
func (j *Journal) Hold(r Record) {
	j.held = appendFrame(j.held, r)
	j.heldRecords++
}

// Append writes a record after those that are held. After an error, the record is not in the log.
func (j *Journal) Append(r Record, sync bool) error {
	buffer := buffers.Get().(*[]byte)
	defer recycle(buffer)
	*buffer = appendFrame(append(*buffer, j.held...), r)
	return j.write(*buffer, j.heldRecords+1, sync)
}

// Write gives the held records to the operating system, and with sync waits until the disk has them.
func (j *Journal) Write(sync bool) error {
	if j.heldRecords == 0 {
		return nil
	}
	return j.write(j.held, j.heldRecords, sync)
}

func (j *Journal) write(frames []byte, records int64, sync bool) error {
	if j.segment == nil {
		// A file of this name has no records, or the number would be past it.
		start := appendFrame(fileStart(logMagic), &header{Owner: j.owner, next: j.written})
		segment, err := create(j.dir, segmentName(j.written), start)
		if err != nil {
			return err
		}
		j.segment = segment
	}
	if err := j.segment.write(frames, sync); err != nil {
		return err
	}
	j.written += records
	j.logBytes += int64(len(frames))
	j.held, j.heldRecords = j.held[:0], 0
	return nil
}

func (j *Journal) endSegment() {
	j.segment.close()
	j.segment = nil
}

// Checkpoint is the whole state of a job.
type Checkpoint struct {
	Owner    Owner
	Tables   Tables
	Records  iter.Seq[Record]
	Snapshot func(io.Writer) error
	// InMemory is how many of its bytes may wait in memory for the commit.
	InMemory int64
}

// Stage writes a checkpoint that covers every record so far. Call commit once: it
// waits for the disk, puts the checkpoint in force, and removes the log before it.
// With sync, a power cut before then leaves no gap between this segment and the next.
func (j *Journal) Stage(c Checkpoint, sync bool) (commit func() error, err error) {
	_ = j.Write(false) // what stays held goes to the next segment, where recovery passes over it
	if sync && j.segment != nil {
		if err := j.segment.sync(); err != nil {
			j.endSegment() // so that the next attempt, which makes it needless, can succeed
			return nil, err
		}
	}
	j.committing.Lock()
	install, err := j.stageFiles(c)
	if err != nil {
		j.committing.Unlock()
		return nil, err
	}
	j.endSegment()
	j.owner, j.logBytes = c.Owner, 0
	covered := j.written
	return func() error {
		defer j.committing.Unlock()
		if err := install(); err != nil {
			return err
		}
		j.removeCovered(covered, c.Tables.Version)
		return nil
	}, nil
}

func (j *Journal) stageFiles(c Checkpoint) (install func() error, err error) {
	if err := j.saveTables(c.Tables); err != nil {
		return nil, err
	}
	return j.dir.Stage(checkpointName, c.InMemory, func(file io.Writer) error {
		w := &countingWriter{Writer: file}
		h := &header{Owner: c.Owner, next: j.written + j.heldRecords, tables: c.Tables.Version}
		err := writeWhole(w, checkpointMagic, h, c.Records)
		if err == nil {
			err = c.Snapshot(w)
		}
		j.checkpointBytes = w.written
		return err
	})
}

type countingWriter struct {
	io.Writer
	written int64
}

func (w *countingWriter) Write(p []byte) (int, error) {
	w.written += int64(len(p))
	return w.Writer.Write(p)
}

// removeCovered leaves what it cannot remove to the next checkpoint.
func (j *Journal) removeCovered(covered int64, tablesVersion string) {
	names, _ := j.files()
	for _, name := range names {
		start, isSegment := segmentStart(name)
		if isSegment && start < covered || isTablesName(name) && name != tablesPrefix+tablesVersion {
			_ = j.dir.Remove(name)
		}
	}
}

// Close waits for a checkpoint that is being committed.
func (j *Journal) Close() {
	j.committing.Lock()
	defer j.committing.Unlock()
	j.endSegment()
}

// Erase closes a journal whose state lives on elsewhere, and removes what would bring an old copy back.
func (j *Journal) Erase() error {
	j.Close()
	names, err := j.files()
	for _, name := range names {
		err = errors.Join(err, j.dir.Remove(name))
	}
	j.dir.Sync()
	return err
}

// files names the checkpoint, then the segments in order, then the tables.
func (j *Journal) files() ([]string, error) {
	names, err := j.dir.Names()
	return slices.DeleteFunc(names, func(name string) bool {
		_, isSegment := segmentStart(name)
		return !isSegment && name != checkpointName && !isTablesName(name)
	}), err
}

func segmentName(start int64) string { return fmt.Sprintf("%s%016d", segmentPrefix, start) }

func segmentStart(name string) (start int64, isSegment bool) {
	start, err := strconv.ParseInt(strings.TrimPrefix(name, segmentPrefix), 10, 64)
	return start, err == nil && name == segmentName(start)
}
