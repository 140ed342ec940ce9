package journal

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/statedir"
)

// Recovery receives a saved state.
type Recovery struct {
	Fingerprint, TablesVersion string
	// Restore takes the checkpoint, if there is one, and must change nothing unless it succeeds.
	Restore func(records []*Record, snapshot io.Reader) error
	// Rewind takes the rows of the tables, if the checkpoint was written with another version of them.
	Rewind func([]engine.Row)
	// Replay takes each record after that. It may keep them.
	Replay func(*Record)
	// Report hears of each file, or end of one, that is set aside.
	Report func(error)
}

// Recover reads what the directory holds. A file is used only if all of it can be.
// After an error, which is one of access and not of content, close the journal.
func (j *Journal) Recover(r Recovery) error {
	j.fingerprint = r.Fingerprint
	_, err := j.dir.Load(checkpointName, func(file io.Reader) error { return j.readCheckpoint(file, r) })
	if isSetAside(err) {
		r.Report(err)
		return j.SetAside(errors.New("it follows a checkpoint that was set aside"), r.Report)
	} else if err != nil {
		return err
	}
	names, err := j.files()
	if err != nil {
		return err
	}
	for _, name := range names {
		start, isSegment := segmentStart(name)
		if !isSegment {
			continue
		}
		if err := j.recoverSegment(start, r); isSetAside(err) {
			r.Report(err)
		} else if err != nil {
			return err
		}
	}
	return nil
}

// TablesVersion returns that of the checkpoint which Recover read.
func (j *Journal) TablesVersion() string { return j.tablesVersion }

// SetAside makes way for another state.
func (j *Journal) SetAside(cause error, report func(error)) error {
	names, err := j.files()
	for _, name := range names {
		err := j.dir.SetAside(name, cause)
		if !isSetAside(err) {
			return err
		}
		report(err)
	}
	return err
}

func isSetAside(err error) bool { return errors.As(err, new(*statedir.SetAsideError)) }

func (j *Journal) readCheckpoint(file io.Reader, r Recovery) error {
	header, records, snapshot, err := readRecords(file, checkpointMagic)
	if err != nil {
		return err
	} else if header.ID != r.Fingerprint {
		return ErrForeign
	}
	if err := r.Restore(records, snapshot); err != nil {
		return err
	}
	if j.written, j.tablesVersion = header.Number, header.Tables; header.Tables != "" && header.Tables != r.TablesVersion {
		j.rewindTables(header.Tables, r)
	}
	return nil
}

// recoverSegment reads a segment twice, so that nothing of a damaged one is replayed.
func (j *Journal) recoverSegment(start int64, r Recovery) error {
	name := segmentName(start)
	if info, err := os.Stat(j.dir.Path(name)); err == nil && info.Size() == 0 {
		return os.Remove(j.dir.Path(name)) // the process died as it made the file
	}
	var tornAt int64
	_, err := j.dir.Load(name, func(file io.Reader) (err error) {
		tornAt, err = j.readSegment(file, start, func(*Record) {})
		return err
	})
	if err != nil {
		return err
	}
	file, err := os.Open(j.dir.Path(name))
	if err != nil {
		return err
	}
	defer file.Close()
	replayed := int64(0)
	if _, err := j.readSegment(file, start, func(record *Record) { replayed++; r.Replay(record) }); err != nil {
		return err
	}
	_ = file.Sync() // where that works, a power cut leaves no gap before the next segment
	if j.written += replayed; tornAt > 0 {
		r.Report(j.cutOff(file, name, tornAt))
	}
	return nil
}

// readSegment gives replay the records from the journal's position on. tornAt is 0 for a segment that ends with a whole record.
func (j *Journal) readSegment(file io.Reader, start int64, replay func(*Record)) (tornAt int64, err error) {
	f, err := readMagic(file, logMagic)
	if err != nil {
		return 0, err
	}
	var header *Record
	for position := start - 1; ; position++ {
		record, err := f.next()
		switch sound := f.sound; {
		case errors.Is(err, io.EOF):
			return 0, nil
		case errors.Is(err, errBadFrame) && f.onlyRubbishFollows():
			return sound, nil
		case err != nil:
			return 0, err
		case header == nil:
			if header = record; header.Kind != kindHeader || header.Number != start {
				return 0, errMisnamed
			}
		case position < j.written:
		case header.ID != j.fingerprint:
			return 0, ErrForeign
		case start > j.written:
			return 0, errors.New("the part of the state that comes before it is missing")
		default:
			replay(record)
		}
	}
}

// cutOff moves a torn end to a file of its own, and describes what it did.
func (j *Journal) cutOff(file *os.File, name string, at int64) error {
	aside := j.dir.AsideName(name)
	_, err := file.Seek(at, io.SeekStart)
	if err == nil {
		err = j.dir.Replace(aside, func(w io.Writer) error { _, err := io.Copy(w, file); return err })
	}
	if err == nil {
		err = os.Truncate(file.Name(), at)
	}
	if err != nil {
		return fmt.Errorf("%s is torn after %d bytes, and its end could not be set aside: %w", file.Name(), at, err)
	}
	return fmt.Errorf("%s is torn after %d bytes, and its end was set aside as %s; every whole record was used", file.Name(), at, aside)
}
