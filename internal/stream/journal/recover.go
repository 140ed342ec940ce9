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
	Owner         Owner
	TablesVersion string
	// Restore takes the checkpoint, if there is one, and must change nothing unless it succeeds.
	Restore func(records [][]byte, snapshot io.Reader) error
	// Salvage, unless it is nil, takes the records of another owner's checkpoint before that is set aside.
	Salvage func(records [][]byte)
	// Rewind takes the rows of the tables, if the checkpoint was written with another version of them.
	Rewind func([]engine.Row)
	// Replay takes each record after that, and may keep it. After an error, the log ends before that record.
	Replay func(record []byte) error
	// Report hears of each file, or end of one, that is set aside.
	Report func(error)
}

// Recovered describes what Recover read.
type Recovered struct {
	// TablesVersion is the checkpoint's.
	TablesVersion string
	// Outdated is set if a file was of an earlier format.
	Outdated bool
	// HasHole is set if records that were once written whole are missing.
	HasHole bool
}

// SavedOwner returns whose state the directory holds, and false if no file says.
func (j *Journal) SavedOwner() (owner Owner, found bool) {
	names, _ := j.files() // Recover reports an error
	for _, name := range names {
		magic := logMagic
		if name == checkpointName {
			magic = checkpointMagic
		}
		var h *header
		exists, err := j.dir.Read(name, func(file io.Reader) (err error) {
			h, _, err = readHeader(file, magic)
			return err
		})
		if exists && err == nil {
			return h.Owner, true
		}
	}
	return Owner{}, false
}

// recovery is one call of Recover.
type recovery struct {
	*Journal
	Recovery
	Recovered
}

// Recover reads what the directory holds: the checkpoint whole or not at all, and the log up to its first fault.
// After an error, which is one of access and not of content, close the journal.
func (j *Journal) Recover(to Recovery) (Recovered, error) {
	j.owner = to.Owner
	r := &recovery{Journal: j, Recovery: to}
	_, err := j.dir.Load(checkpointName, r.readCheckpoint)
	if statedir.IsSetAside(err) {
		r.Report(err)
		return Recovered{HasHole: true}, j.SetAside(errors.New("it follows a checkpoint that was set aside"), r.Report)
	}
	if err != nil {
		return Recovered{}, err
	}
	j.checkpointBytes, _ = j.dir.Size(checkpointName)
	names, err := j.files()
	if err != nil {
		return Recovered{}, err
	}
	for _, name := range names {
		start, isSegment := segmentStart(name)
		if !isSegment {
			continue
		}
		err := r.recoverSegment(start)
		if statedir.IsSetAside(err) {
			r.HasHole = true
			r.Report(err)
		} else if err != nil {
			return Recovered{}, err
		}
	}
	return r.Recovered, nil
}

// SetAside makes way for another state.
func (j *Journal) SetAside(cause error, report func(error)) error {
	names, err := j.files()
	for _, name := range names {
		err := j.dir.SetAside(name, cause)
		if !statedir.IsSetAside(err) {
			return err
		}
		report(err)
	}
	return err
}

func (r *recovery) readCheckpoint(file io.Reader) error {
	h, f, err := readHeader(file, checkpointMagic)
	if err != nil {
		return err
	}
	records, err := readWhole(f)
	if err != nil {
		return err
	}
	if h.Fingerprint != r.Owner.Fingerprint {
		if r.Salvage != nil {
			r.Salvage(records)
		}
		return ErrForeign
	}
	if err := r.Restore(records, f); err != nil {
		return err
	}
	r.written = h.next
	r.Recovered = Recovered{TablesVersion: h.tables, Outdated: f.format < Format}
	if h.tables != "" && h.tables != r.Recovery.TablesVersion {
		r.rewindTables(h.tables)
	}
	return nil
}

func (r *recovery) recoverSegment(start int64) error {
	name := segmentName(start)
	file, err := r.dir.OpenFile(name, os.O_RDWR)
	if err != nil {
		return err
	}
	defer file.Close()
	h, f, err := readHeader(file, logMagic)
	if size, _ := r.dir.Size(name); size == 0 {
		return r.dir.Remove(name) // the process died as it made the file
	}
	if err == nil && h.next != start {
		err = errMisnamed
	}
	if err == nil && start > r.written {
		err = errors.New("the part of the state that comes before it is missing")
	}
	if err != nil {
		return r.dir.SetAside(name, err)
	}
	r.Outdated = r.Outdated || f.format < Format
	defer file.Sync() //nolint:errcheck // where it works, a power cut leaves no gap before the next segment
	for number := start; ; number++ {
		sound := f.sound
		record, err := f.next()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case errors.Is(err, errBadFrame):
			return r.cutAtDamage(file, name, f)
		case err != nil:
			return err
		case number < r.written:
			continue
		case h.Fingerprint != r.Owner.Fingerprint:
			return r.dir.SetAside(name, ErrForeign)
		}
		if err := r.Replay(record); err != nil {
			r.HasHole = true
			return r.cutOff(file, name, sound, "cannot be read ("+err.Error()+")")
		}
		r.written++
		r.logBytes += f.sound - sound
	}
}

// cutAtDamage tells a torn end, which a crash leaves, from a hole with whole records after it.
func (r *recovery) cutAtDamage(file statedir.File, name string, f *frames) error {
	sound := f.sound
	if _, _, err := f.nextSound(); errors.Is(err, io.EOF) {
		return r.cutOff(file, name, sound, "is torn")
	}
	r.HasHole = true
	return r.cutOff(file, name, sound, "is damaged")
}

// cutOff moves a segment's end to a file of its own. The end must go even if no
// copy can be made, since a later recovery must not find records that this one did not use.
func (r *recovery) cutOff(file statedir.File, name string, at int64, fault string) error {
	size, _ := r.dir.Size(name)
	aside := r.dir.AsideName(name)
	err := r.dir.Replace(aside, func(w io.Writer) error {
		_, err := io.Copy(w, io.NewSectionReader(file, at, size-at))
		return err
	})
	fate := "was set aside as " + aside
	if err != nil {
		fate = "was removed, since no copy could be made (" + err.Error() + ")"
	}
	if err := file.Truncate(at); err != nil {
		return err
	}
	r.Report(fmt.Errorf("%s %s after %d bytes, and its end %s; every record before that was used", r.dir.Path(name), fault, at, fate))
	return nil
}
