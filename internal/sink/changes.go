package sink

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/rawjson"
	"github.com/weirsql/weir/internal/stream"
)

// Follower is a Writer that can apply changes. It does so for the rows of each [Message] that is Followed.
// Its [Kind] must have FollowsChanges set.
type Follower interface {
	Writer
	// Follows reports whether it applies a table's changes. If not, it writes them as ordinary rows,
	// with their _op. An error says why neither would be right. It is not asked under [Host.FollowsAlways].
	Follows(*stream.LiveTable) (bool, error)
}

// The values of the key followChanges.
const (
	followAuto   = "auto"
	followAlways = "always"
	followNever  = "never"
)

// following is the key of the sinks that are Followers.
type following struct {
	FollowChanges string `json:"followChanges" label:"Follow changes" desc:"auto: obeys _op in the rows of a query that ends in EMIT CHANGES. always: in any row, whoever has sent it. never: _op is an ordinary column" component:"{\"type\":\"select\",\"options\":[{\"label\":\"auto\",\"value\":\"auto\"},{\"label\":\"always\",\"value\":\"always\"},{\"label\":\"never\",\"value\":\"never\"}]}"`
}

func (f following) check() error {
	if !slices.Contains([]string{followAuto, followAlways, followNever}, f.FollowChanges) {
		return fmt.Errorf("followChanges is %q, and must be %s, %s or %s", f.FollowChanges, followAuto, followAlways, followNever)
	}
	return nil
}

// changeReader decides which messages are followed, and reads their rows' _op.
type changeReader struct {
	following
	// follower is nil for a sink that has only ordinary rows.
	follower Follower
	// noteIgnored hears of each ordinary row with _op, unless the user has said what to do with those.
	noteIgnored func()
}

// follows takes nil for rows that come from no live table.
func (c *changeReader) follows(table *stream.LiveTable) (bool, error) {
	switch {
	case c.follower == nil || c.FollowChanges == followNever:
		return false, nil
	case c.FollowChanges == followAlways:
		return true, nil
	case table == nil:
		return false, nil
	}
	return c.follower.Follows(table)
}

var quotedOp = []byte(`"` + engine.OpColumn + `"`)

// read takes a message and its rows.
func (c *changeReader) read(m *Message, rows []Row) {
	isFollowed, err := c.follows(m.ChangesOf)
	m.IsFollowed = isFollowed && err == nil
	if c.follower != nil && c.FollowChanges == followAuto && m.ChangesOf == nil && bytes.Contains(m.Data, quotedOp) {
		c.noteIgnored()
	}
	if !isFollowed && err == nil {
		return
	}
	for i := range rows {
		switch row := &rows[i]; {
		case row.Refusal != nil:
		case err != nil:
			row.Refusal = fmt.Errorf("the sink cannot follow this live table: %w", err)
		default:
			row.takeOp()
		}
	}
}

// takeOp moves _op from the row's JSON to IsDelete. It reads that as a query does with CHANGELOG.
func (r *Row) takeOp() {
	op := engine.OpUpsert
	if value := r.Field(engine.OpColumn); value != nil {
		op = Text(value)
	}
	r.IsDelete = strings.EqualFold(op, engine.OpDelete)
	if !r.IsDelete && !strings.EqualFold(op, engine.OpUpsert) {
		r.Refusal = fmt.Errorf("%s is %.40q, and must be %s or %s", engine.OpColumn, op, engine.OpUpsert, engine.OpDelete)
		return
	}
	r.JSON = rawjson.Without(r.JSON, engine.OpColumn)
}
