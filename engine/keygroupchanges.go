package engine

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/value"
)

// change is a call that changes a key group. It is stored as its numbers in varints, and its bytes after their length.
type change struct {
	kind changeKind
	// subject is a sender or a partition, and amount a time or a length of time.
	now, subject, amount int64
	bytes                []byte
}

type changeKind int64

// The numbers are stored, and never change.
const (
	changeReceive changeKind = 1
	changeAwait   changeKind = 2
	changePresume changeKind = 3
	changeAdvance changeKind = 4
	changeStall   changeKind = 5
	changeLimits  changeKind = 6
	// changeAnswers has the tape of the change that follows it.
	changeAnswers changeKind = 7
)

func (g *KeyGroup) change(c change) {
	g.applyWithTape(c)
	if len(g.tape.Recorded) > 0 {
		answers := change{kind: changeAnswers, bytes: g.tape.Recorded}
		g.changes = answers.appendTo(g.changes)
	}
	g.changes = c.appendTo(g.changes)
}

func (g *KeyGroup) applyWithTape(c change) {
	env := &g.pipeline.ctx.Env
	g.tape.Recorded, env.Tape = value.Recycle(g.tape.Recorded), &g.tape
	g.apply(c)
	env.Tape = nil
}

func (c *change) appendTo(dst []byte) []byte {
	for _, n := range [...]int64{int64(c.kind), c.now, c.subject, c.amount, int64(len(c.bytes))} {
		dst = binary.AppendVarint(dst, n)
	}
	return append(dst, c.bytes...)
}

// ChangedBytes returns the size of what [KeyGroup.TakeChanges] would give.
func (g *KeyGroup) ChangedBytes() int { return len(g.changes) }

// TakeChanges writes the changes since it was last called, or since the last snapshot. Take the parcels first.
func (g *KeyGroup) TakeChanges(w io.Writer) error {
	_, err := w.Write(g.changes)
	g.changes = value.Recycle(g.changes)
	return err
}

func (g *KeyGroup) replay(changes io.Reader) error {
	r := bufio.NewReader(changes)
	var c change
	for {
		if _, err := r.Peek(1); errors.Is(err, io.EOF) {
			g.outbox.TakeOthers(func(int, []byte) {})
			return nil
		}
		if err := c.read(r); err != nil {
			return err
		}
		if c.kind == changeReceive && (c.subject < 0 || c.subject >= int64(len(g.unread))) {
			return ErrSnapshotDamaged
		}
		if c.kind == changeAnswers {
			if !g.tape.Load(slices.Clone(c.bytes)) {
				return ErrSnapshotDamaged
			}
			continue
		}
		g.applyWithTape(c)
		g.tape.Load(nil)
		if g.outbox.HasRecords() {
			g.outbox.TakeOthers(func(int, []byte) {})
		}
	}
}

func (c *change) read(r *bufio.Reader) (err error) {
	var size int64
	for _, n := range []*int64{(*int64)(&c.kind), &c.now, &c.subject, &c.amount, &size} {
		*n, err = binary.ReadVarint(r)
		if err != nil {
			return ErrSnapshotDamaged
		}
	}
	switch {
	case c.kind > changeAnswers:
		return ErrSnapshotNewer
	case c.kind < changeReceive || size < 0 || size > 1<<31-1:
		return ErrSnapshotDamaged
	}
	c.bytes = slices.Grow(c.bytes[:0], int(size))[:size]
	if _, err := io.ReadFull(r, c.bytes); err != nil {
		return ErrSnapshotDamaged
	}
	return nil
}

func appendLimits(dst []byte, limits Limits) []byte {
	for _, n := range []int64{int64(limits.MaxKeys), limits.MaxStateBytes, int64(limits.JoinMaxKeys), int64(limits.JoinMaxRows)} {
		dst = binary.AppendVarint(dst, n)
	}
	return dst
}

func readLimits(src []byte) Limits {
	var numbers [4]int64
	for i := range numbers {
		numbers[i], src = state.NextInt(src)
	}
	return Limits{MaxKeys: int(numbers[0]), MaxStateBytes: numbers[1], JoinMaxKeys: int(numbers[2]), JoinMaxRows: int(numbers[3])}
}
