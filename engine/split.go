package engine

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/weirsql/weir/engine/internal/logical"
	"github.com/weirsql/weir/engine/internal/split"
	"github.com/weirsql/weir/engine/internal/state"
)

// Split is a query whose state is divided among key groups, which can run on different machines. It is safe for concurrent use.
//
// Each partition of the input has a [Dealer], which reads its rows and deals them out in parcels. Each [KeyGroup] takes
// the parcels that are meant for it, and gives results and, where the key changes between stages, further parcels.
// The caller carries the parcels, each once and those of one sender in order.
type Split struct {
	query     *Query
	plan      *split.Plan
	after     map[*logical.Node]*split.Exchange
	signature string
}

// ErrCannotSplit is wrapped by the error of a query that has to see all its rows in one order.
var ErrCannotSplit = errors.New("the query cannot be split")

// ErrIncompatible is wrapped by the error of a query that cannot take another's place in its key groups.
var ErrIncompatible = errors.New("the query cannot run beside the one that has the state")

// Split finds how the query can be divided, or says why it cannot.
func (q *Query) Split() (*Split, error) {
	if q.plan.Batch {
		return nil, fmt.Errorf("%w: a batch is one table", ErrCannotSplit)
	}
	if q.plan.Unsaveable != nil {
		return nil, fmt.Errorf("%w: %w", ErrCannotSplit, q.plan.Unsaveable)
	}
	found, refusal := split.Find(q.plan.Root)
	if refusal != nil {
		return nil, fmt.Errorf("%w: %w", ErrCannotSplit, refusal)
	}
	s := &Split{query: q, plan: found, after: map[*logical.Node]*split.Exchange{}, signature: found.Signature()}
	for _, x := range found.Exchanges {
		s.after[x.From] = x
	}
	if slices.ContainsFunc(found.Exchanges, func(x *split.Exchange) bool { return x.Order != split.AsTheyCome }) {
		timed, planned := *q, *q.plan // rows that are put in order wait for a watermark, whether or not the query does
		planned.Timed, timed.plan = true, &planned
		s.query = &timed
	}
	return s, nil
}

// Query returns the one that was split.
func (s *Split) Query() *Query { return s.query }

// Explain says for people how the rows are dealt, with a line for each exchange.
func (s *Split) Explain() string {
	return strings.Join(s.plan.Describe(len(s.query.plan.Shapes) > 1), "\n") + "\n"
}

// HasState reports whether the query needs key groups. If not, its dealers give the results.
func (s *Split) HasState() bool { return len(s.plan.Exchanges) > 0 }

// Merges reports whether key groups take the rows of the partitions in order of event time, and so wait for the slowest.
func (s *Split) Merges() bool {
	return slices.ContainsFunc(s.plan.Exchanges, (*split.Exchange).IsDated)
}

// Identity returns bytes by which another process can tell, with [Split.CheckJoins], whether it may share key groups with this query.
func (s *Split) Identity() []byte {
	var stored bytes.Buffer
	_ = state.Save(&stored, func(a *state.Archive) { _, _ = s.transferIdentity(a) }) // a buffer takes all
	return stored.Bytes()
}

// CheckJoins returns nil if the query can take over key groups from the one that gave an identity, and hand them back.
// That holds for an edit which flushes no state, and sends the same values by the same keys.
func (s *Split) CheckJoins(identity []byte) (err error) {
	readErr := state.Restore(bytes.NewReader(identity), func(a *state.Archive) { _, err = s.transferIdentity(a) })
	if err != nil {
		return err
	}
	return readErr
}

// transferIdentity saves the query, or reads the one that was saved and returns its split, which s can follow.
func (s *Split) transferIdentity(a *state.Archive) (saved *Split, err error) {
	definition, signature := s.query.definition, s.signature
	definition.transfer(a)
	a.Section("split", 1)
	a.Text(&signature)
	if a.Failed() {
		return nil, nil
	}
	saved = s
	if definition.fingerprint != s.query.plan.Fingerprint {
		saved, err = s.splitFormer(&definition)
	}
	if err == nil && (signature != s.signature || signature != saved.signature) {
		err = fmt.Errorf("%w: it reads other fields, or deals its rows by other keys", ErrIncompatible)
	}
	if err != nil {
		err = fmt.Errorf("%w; that one is: %.500s", err, definition.sql)
		a.Fail(err)
	}
	return saved, err
}

func (s *Split) splitFormer(saved *definition) (*Split, error) {
	former, err := s.query.compileFormer(saved, func(chosen *settings) { chosen.ArrivalOrder = s.query.settings.ArrivalOrder })
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrIncompatible, err)
	}
	for _, edit := range []Edit{s.query.EditFrom(former), former.EditFrom(s.query)} {
		for _, change := range edit.Changes {
			if change.Fate == FateFlushed {
				return nil, fmt.Errorf("%w: it would have to flush %s", ErrIncompatible, change)
			}
		}
	}
	return former.Split()
}
