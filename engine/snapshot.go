package engine

import (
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
func (p *Pipeline) Snapshot(w io.Writer) error {
	return state.Save(w, func(a *state.Archive) {
		saved := p.query.definition
		saved.transfer(a)
		p.transfer(a)
	})
}

// Restore reads one snapshot, and returns a pipeline that goes on exactly as
// the saved one would have. The query may differ from the saved one in spelling
// only. The rows of a [Table] are not part of a snapshot.
// Call [Pipeline.Skip] if the time since the snapshot was not silence.
func (q *Query) Restore(r io.Reader, sink Sink, limits Limits) (*Pipeline, error) {
	return q.restore(r, sink, limits, func(*definition) (*Query, error) { return nil, ErrSnapshotForeign })
}

// RestoreFormer is Restore for a snapshot that another query may have written. It then compiles that one from the text
// in the snapshot, with q's tables, and returns its pipeline: call [Pipeline.Edit] with q next. It fails with
// [ErrSnapshotForeign] if that query no longer compiles, or if the snapshot is of format 1, which holds no text.
func (q *Query) RestoreFormer(r io.Reader, sink Sink, limits Limits) (*Pipeline, error) {
	return q.restore(r, sink, limits, func(saved *definition) (*Query, error) { return q.compileFormer(saved) })
}

func (q *Query) restore(r io.Reader, sink Sink, limits Limits, compileFormer func(*definition) (*Query, error)) (p *Pipeline, err error) {
	err = state.Restore(r, func(a *state.Archive) {
		var saved definition
		saved.transfer(a)
		writer := q
		if !a.Failed() && saved.fingerprint != q.plan.Fingerprint {
			writer, err = compileFormer(&saved)
			a.Fail(err)
		}
		if !a.Failed() {
			p = writer.Start(sink, limits)
			p.transfer(a)
		}
	})
	if err != nil {
		return nil, err
	}
	p.noteUse()
	return p, nil
}

// Query returns the one that the pipeline runs.
func (p *Pipeline) Query() *Query { return p.query }

func (p *Pipeline) transfer(a *state.Archive) {
	a.Section("pipeline", 2)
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
		a.Bool(&p.isDue)
		a.Bool(&p.ctx.Stopping)
		a.Bool(&p.ctx.Editing)
		a.Bool(&p.ctx.Interrupted)
		p.transferSource(a)
		p.mover.transfer(a, len(p.inputs))
	}
	for _, in := range p.inputs {
		a.Section("clock", 2)
		a.Int(in.clock.Signalled())
		in.clock.Transfer(a)
		if in.Rows != nil {
			a.Int(&in.given)
		}
	}
	if p.plan.EmitsChanges {
		a.Bool(&p.ctx.HasBegun)
	}
	for _, operator := range p.operators {
		if stateful, ok := operator.(flow.Stateful); ok {
			stateful.Transfer(a)
		}
	}
}
