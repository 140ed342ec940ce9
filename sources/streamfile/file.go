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
	Name      string `json:"name"`
	RenamedTo string `json:"renamedTo,omitempty"`
	ID        string `json:"id"`
	// Lane is the origin of the file's rows, and is empty until it has had one.
	// It stays the same when the file is renamed, copied or compressed.
	Lane string `json:"lane,omitempty"`
	// Since is the file's time when it was first seen, in Unix nanoseconds.
	Since int64 `json:"since"`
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

func (f *file) saved() mark {
	m := f.mark
	m.Done = f.rest == nothing && f.Taken == f.sent
	return m
}

// unchanged spares most files the check of their content.
func (f *file) unchanged(e *entry) bool {
	return f.info != nil && f.ID == e.id && f.info.Size() == e.info.Size() && f.info.ModTime().Equal(e.info.ModTime())
}

// moveTo says where the file is now. An entry with no name is in the folder no more.
func (f *file) moveTo(e *entry, now time.Time) {
	if f.gone = e.name == ""; !f.gone {
		if f.RenamedTo = e.name; e.name == f.Name {
			f.RenamedTo = ""
		}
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
