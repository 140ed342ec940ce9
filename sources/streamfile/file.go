package streamfile

import (
	"cmp"
	"os"
	"time"

	"github.com/weirsql/weir/internal/stream"
)

// mark is what the position holds about one file.
type mark struct {
	// Name is the one under which the file was first seen. Its extension and its topic go by this.
	Name string `json:"name"`
	// RenamedTo is the whole path if the file is in another folder.
	RenamedTo string `json:"renamedTo,omitempty"`
	ID        string `json:"id"`
	// Lane is the origin of the file's rows, and is empty until it has had one.
	// It stays the same when the file is renamed, copied or compressed.
	Lane string `json:"lane,omitempty"`
	// Since is the file's time when it was first seen, in Unix nanoseconds.
	Since int64 `json:"since"`
	// After is a time at or before which a rotated form of its name is older than the file, and holds none of its rows.
	After int64 `json:"after,omitempty"`
	// First tells a copy of the file that ends before Read does.
	First firstRows `json:"first,omitzero"`
	// Read runs ahead of Taken, which is the last row that the chain took.
	Read  extent `json:"read"`
	Taken place  `json:"taken"`
	// Done says that Read holds nothing after Taken, so the file need not be opened until it grows.
	Done bool `json:"done,omitempty"`
}

// progress is what lies between a file's last row and the end of what was read.
type progress uint8

const (
	unknown  progress = iota
	nothing           // every row was sent
	fragment          // text that is not yet a whole row
	cutOff            // the start of a compressed stream, which is read again if the file grows
	givenUp           // text that cannot be parsed
)

// file is one that is kept track of.
type file struct {
	mark
	// origin is the position of its rows, but for the offset.
	origin stream.Position
	sent   place
	rest   progress
	// cursor is nil while the file is closed.
	cursor *cursor

	info      os.FileInfo // as last seen, or nil if the content is to be checked
	changedAt time.Time
	// gone is for a file that was deleted or has left the folder, and was still open at the last look.
	gone bool
	// succeeded says that the writer has gone on to a new file of this one's name.
	succeeded bool
	// evicted says that it was closed to make room for another.
	evicted bool
	warned  bool
}

func fileOf(m mark) *file {
	f := &file{mark: m, sent: m.Taken}
	if m.Done {
		f.rest = nothing
	}
	return f
}

func (f *file) name() string { return cmp.Or(f.RenamedTo, f.Name) }

func (f *file) rotated() bool { return f.gone || f.RenamedTo != "" }

// rowless reports whether no more than a header has been read, which a later file may start with too.
func (f *file) rowless() bool { return f.Lane == "" }

// isFinished reports whether every row that the file was seen to have has been sent.
func (f *file) isFinished() bool {
	return f.rest == nothing && (f.info == nil || f.info.Size() <= f.Read.Bytes)
}

// isClosedArchive reports whether the file is compressed, and is not to be waited for at its end.
func (f *file) isClosedArchive() bool {
	return !f.gone && (isReadWhole(f.name()) || isPacked(f.RenamedTo) && !isPacked(f.Name))
}

// predates reports whether a rotated form was written after the file came.
func (f *file) predates(form *entry) bool { return form.modified() > f.After }

// mayBeNamed reports whether a name is one that the file has, or that rotation would give it.
func (f *file) mayBeNamed(name string) bool {
	return name == f.name() || name == f.Name+transitSuffix || kinshipOf(name, f.Name) != unrelated
}

// knowBy sets the bytes that the file is told by from now on. They may hold rows that have not been sent.
func (f *file) knowBy(read extent, home *entry) {
	if f.ID != home.id || !f.rowless() {
		f.close()
	}
	f.Read = read
	if f.rest != givenUp {
		f.rest = unknown
	}
}

func (f *file) saved() mark {
	m := f.mark
	m.Done = f.rest == nothing && f.Taken == f.sent
	return m
}

// unchanged spares most files the check of their content.
func (f *file) unchanged(e *entry) bool {
	return f.info != nil && f.ID == e.id && sameState(f.info, e.info)
}

// moveTo says where the file is now.
func (f *file) moveTo(e *entry, now time.Time) {
	f.gone = e.handle != nil
	if e.name == f.Name {
		f.RenamedTo = ""
	} else if e.name != "" {
		f.RenamedTo = e.name
	}
	if !f.unchanged(e) {
		f.changedAt = now
	}
	if f.ID != e.id {
		f.close()
	}
	f.ID, f.info = e.id, e.info
}

func (f *file) close() {
	if f.cursor != nil {
		f.cursor.close()
		f.cursor = nil
	}
}
