package engine

import (
	"bytes"
	"errors"
	"io"

	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/state"
)

// The reasons, apart from the reader's own errors, why Restore fails.
var (
	ErrSnapshotDamaged = state.ErrDamaged
	ErrSnapshotNewer   = state.ErrNewer
	ErrSnapshotForeign = errors.New("the snapshot belongs to another query")
)

// Snapshot streams the pipeline's state to w, and changes nothing. It is valid between any two calls, even while paused.
func (p *Pipeline) Snapshot(w io.Writer) error { return state.Save(w, p.transfer) }

// Restore reads one snapshot, and returns a pipeline that goes on exactly as
// the saved one would have. The query may differ from the saved one in spelling
// only. The rows of a [Table] are not part of a snapshot.
// Call [Pipeline.Skip] if the time since the snapshot was not silence.
func (q *Query) Restore(r io.Reader, sink Sink, limits Limits) (*Pipeline, error) {
	p := q.Start(sink, limits)
	if err := state.Restore(r, p.transfer); err != nil {
		return nil, err
	}
	p.noteUse()
	return p, nil
}

func (p *Pipeline) transfer(a *state.Archive) {
	fingerprint := p.plan.Fingerprint[:]
	a.Bytes(&fingerprint)
	if !bytes.Equal(fingerprint, p.plan.Fingerprint[:]) {
		a.Fail(ErrSnapshotForeign)
	}
	random, err := p.ctx.Env.Random.MarshalBinary()
	a.Fail(err)
	a.Bytes(&random)
	if p.ctx.Env.Random.UnmarshalBinary(random) != nil {
		a.Fail(ErrSnapshotDamaged)
	}
	a.Int(&p.ctx.Env.Now)
	a.Int(&p.ctx.Sequence)
	a.Bool(&p.paused)
	a.Bool(&p.flushing)
	a.Bool(&p.inWindow)
	if a.Version() >= 2 {
		a.Bool(&p.ctx.Stopping)
		a.Bool(&p.ctx.Interrupted)
		p.transferSource(a)
		p.mover.transfer(a, len(p.inputs))
	}
	for _, in := range p.inputs {
		a.Int(in.clock.Signalled())
		in.clock.Transfer(a)
	}
	for _, operator := range p.operators {
		if stateful, ok := operator.(flow.Stateful); ok {
			stateful.Transfer(a)
		}
	}
}
