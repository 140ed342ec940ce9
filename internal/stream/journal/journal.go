// Package journal keeps a node's state on disk: a checkpoint, and a log of what came after it.
//
// Records of the log are numbered from 0 for as long as the state lives. A segment
// is named for its first, and a checkpoint tells the first that it does not cover.
package journal

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"strconv"
	"strings"
	"sync"

	"github.com/weirsql/weir/internal/statedir"
)

const (
	checkpointName = "checkpoint"
	segmentPrefix  = "log-"
	tablesPrefix   = "tables-"
	// mostIdleBuffer is the room that one large message may leave behind.
	mostIdleBuffer = 16 << 10
)

// Journal is not safe for concurrent use, except that a checkpoint may be committed beside any call.
type Journal struct {
	dir                        *statedir.Dir
	fingerprint, tablesVersion string
	// written is the position of the first held record.
	written     int64
	held        []byte
	heldRecords int64

	segment *os.File // nil until there is something to write
	size    int64
	// named is set once the disk is known to have the segment's name.
	named bool
	// committing is locked from the staging of a checkpoint to the end of its commit.
	committing sync.Mutex
}

// Open locks a directory. Call Recover or SetAside next.
func Open(path string) (*Journal, error) {
	dir, err := statedir.Open(path)
	if err != nil {
		return nil, err
	}
	return &Journal{dir: dir}, nil
}

// Hold keeps a record for the next write, however many fail before it.
func (j *Journal) Hold(r *Record) { j.held, j.heldRecords = appendFrame(j.held, r), j.heldRecords+1 }

// Append writes a record after those that are held. After an error, the record is not in the log.
func (j *Journal) Append(r *Record, sync bool) error {
	before := len(j.held)
	j.Hold(r)
	err := j.Write(sync)
	if err != nil {
		j.held, j.heldRecords = j.held[:before], j.heldRecords-1
	}
	return err
}

// Write gives the held records to the operating system, and with sync waits until the disk has them.
func (j *Journal) Write(sync bool) error {
	if j.heldRecords == 0 {
		return nil
	}
	if j.segment == nil {
		if err := j.startSegment(); err != nil {
			return err
		}
	}
	_, err := j.segment.WriteAt(j.held, j.size)
	if err == nil && sync {
		err = j.syncSegment()
	}
	if err != nil {
		_ = j.segment.Truncate(j.size) // failing that, the next write covers the remains
		return err
	}
	j.size, j.written = j.size+int64(len(j.held)), j.written+j.heldRecords
	if j.held, j.heldRecords = j.held[:0], 0; cap(j.held) > mostIdleBuffer {
		j.held = nil
	}
	return nil
}

func (j *Journal) startSegment() error {
	// A file of this name has no records, or the position would be past it.
	segment, err := os.OpenFile(j.dir.Path(segmentName(j.written)), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	header := appendFileHeader(nil, logMagic, &Record{ID: j.fingerprint, Number: j.written})
	if _, err := segment.Write(header); err != nil {
		_, _ = segment.Close(), os.Remove(segment.Name()) // it holds nothing
		return err
	}
	j.segment, j.size, j.named = segment, int64(len(header)), false
	return nil
}

func (j *Journal) syncSegment() error {
	if !j.named {
		j.dir.Sync()
		j.named = true
	}
	return j.segment.Sync()
}

func (j *Journal) endSegment() {
	if j.segment != nil {
		_ = j.segment.Close() // each write has reported its own error
		j.segment = nil
	}
}

// Checkpoint is the whole state of a query.
type Checkpoint struct {
	Fingerprint string
	Tables      Tables
	Records     iter.Seq[*Record]
	Snapshot    func(io.Writer) error
}

// Stage writes a checkpoint that covers every record so far. Call commit once: it
// waits for the disk, puts the checkpoint in force, and removes the log before it.
// With sync, a power cut before then leaves no gap between this segment and the next.
func (j *Journal) Stage(c Checkpoint, sync bool) (commit func() error, err error) {
	_ = j.Write(false) // what stays held goes to the next segment, where recovery passes over it
	if sync && j.segment != nil {
		if err := j.syncSegment(); err != nil {
			j.endSegment() // so that the next attempt, which makes it needless, can succeed
			return nil, err
		}
	}
	j.committing.Lock()
	var install func() error
	if err = j.saveTables(c.Tables); err == nil {
		install, err = j.dir.Stage(checkpointName, func(w io.Writer) error { return c.write(w, j.written+j.heldRecords) })
	}
	if err != nil {
		j.committing.Unlock()
		return nil, err
	}
	j.endSegment()
	if j.fingerprint = c.Fingerprint; j.heldRecords == 0 {
		j.held = nil
	}
	covered := j.written
	return func() error {
		defer j.committing.Unlock()
		if err := install(); err != nil {
			return err
		}
		names, _ := j.files() // what is not removed now goes with the next checkpoint
		for _, name := range names {
			if start, isSegment := segmentStart(name); isSegment && start < covered || isTablesName(name) && name != tablesPrefix+c.Tables.Version {
				_ = os.Remove(j.dir.Path(name))
			}
		}
		return nil
	}, nil
}

func (c Checkpoint) write(w io.Writer, position int64) error {
	header := appendFileHeader(nil, checkpointMagic, &Record{ID: c.Fingerprint, Number: position, Tables: c.Tables.Version})
	if err := writeRecords(w, header, c.Records); err != nil {
		return err
	}
	return c.Snapshot(w)
}

// Close releases the directory.
func (j *Journal) Close() error {
	j.committing.Lock()
	defer j.committing.Unlock()
	j.endSegment()
	return j.dir.Close()
}

// Erase closes a journal whose state lives on elsewhere, and removes what would bring an old copy back.
func (j *Journal) Erase() error {
	j.committing.Lock()
	j.endSegment()
	names, err := j.files()
	for _, name := range names {
		err = errors.Join(err, os.Remove(j.dir.Path(name)))
	}
	j.dir.Sync()
	j.committing.Unlock()
	return errors.Join(err, j.Close())
}

// files names the checkpoint, then the segments in order, then the tables.
func (j *Journal) files() (names []string, err error) {
	entries, err := os.ReadDir(j.dir.Path("."))
	for _, entry := range entries {
		name := entry.Name()
		if _, isSegment := segmentStart(name); isSegment || name == checkpointName || isTablesName(name) {
			names = append(names, name)
		}
	}
	return names, err
}

func segmentName(start int64) string { return fmt.Sprintf("%s%016d", segmentPrefix, start) }

func segmentStart(name string) (start int64, isSegment bool) {
	start, err := strconv.ParseInt(strings.TrimPrefix(name, segmentPrefix), 10, 64)
	return start, err == nil && name == segmentName(start)
}
