package streamredis

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/weirsql/weir/internal/stream"
	"github.com/weirsql/weir/sources/internal/source"
)

// entryID is an entry's id, and its offset. Zero comes before every entry.
type entryID stream.Offset

func parseID(text string) (entryID, error) {
	before, after, _ := strings.Cut(text, "-")
	major, majorErr := strconv.ParseUint(before, 10, 64)
	minor, minorErr := strconv.ParseUint(after, 10, 64)
	if majorErr != nil || minorErr != nil {
		return entryID{}, fmt.Errorf("%.50q is not the id of an entry", text)
	}
	return entryID{Major: major, Minor: minor}, nil
}

func (id entryID) appendTo(text []byte) []byte {
	return strconv.AppendUint(append(strconv.AppendUint(text, id.Major, 10), '-'), id.Minor, 10)
}

func (id entryID) String() string { return string(id.appendTo(nil)) }

func (id entryID) MarshalText() ([]byte, error) { return id.appendTo(nil), nil }

func (id *entryID) UnmarshalText(text []byte) (err error) {
	*id, err = parseID(string(text))
	return err
}

func (id entryID) after(other entryID) bool {
	return stream.Offset(id).Compare(stream.Offset(other)) > 0
}

// next and previous stand in for exclusive ranges, which Redis has only since 6.2.
func (id entryID) next() entryID {
	if id.Minor == math.MaxUint64 {
		return entryID{Major: id.Major + 1}
	}
	return entryID{Major: id.Major, Minor: id.Minor + 1}
}

func (id entryID) previous() entryID {
	if id.Minor == 0 {
		return entryID{Major: id.Major - 1, Minor: math.MaxUint64}
	}
	return entryID{Major: id.Major, Minor: id.Minor - 1}
}

// position has the progress in each stream, by its key.
type position map[string]*progress

// progress is how far the consumer has come in one lane of a stream.
//
// A lane's entries are sent in the order of their ids. A new one begins before an id goes back: for entries that
// are claimed, and when the group or its stream has started again. By then all of the old lane is acknowledged.
type progress struct {
	Lane string `json:"lane"`
	// First is the lane's first entry that no consumer had been given before, and FirstAt when it was read, in Unix milliseconds.
	First   entryID `json:"first,omitzero"`
	FirstAt int64   `json:"firstAt,omitzero"`
	// Reached is what Taken was before a rewind, until the entries between them are pending again.
	Reached entryID `json:"reached,omitzero"`
	// Acked is the last entry that Redis is known to have had acknowledged, and Taken the last that the chain has taken.
	Acked entryID `json:"acked"`
	Taken entryID `json:"taken"`
}

func newProgress() progress { return progress{Lane: source.NewLane()} }

// takenIn returns the last entry that was taken in a lane, or zero if the position is from before that lane.
func (p position) takenIn(key, lane string) entryID {
	if at := p[key]; at != nil && at.Lane == lane {
		return at.Taken
	}
	return entryID{}
}

func rewind(latest, earlier position) position {
	for key, at := range latest {
		if at.Taken.after(at.Reached) {
			at.Reached = at.Taken
		}
		at.Taken = earlier.takenIn(key, at.Lane)
	}
	return latest
}
