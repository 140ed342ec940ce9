package engine

import (
	"time"

	"github.com/weirsql/weir/engine/internal/exchange"
	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/value"
)

// apply makes a change. All that it does follows from the change, the state and the tape, so a replay does the same.
func (g *KeyGroup) apply(c change) {
	switch c.kind {
	case changeAwait:
		g.merge.Presume(uint64(c.subject), flow.Dawn)
		return
	case changeStall:
		g.isStalled = c.amount != 0
		return
	case changeLimits:
		g.limit(readLimits(c.bytes))
		return
	case changeAdvance:
		g.tick(c.now, c.amount)
	case changePresume:
		g.tick(c.now, 0)
		g.merge.Presume(uint64(c.subject), c.amount)
	case changeReceive:
		g.tick(c.now, 0)
		g.receive(int(c.subject), c.bytes)
	}
	g.merge.Release(g.takeRow)
	g.reach()
	g.takeOwnRows()
	g.pipeline.letGo()
	g.pipeline.releaseSpare()
}

// tick gives the clocks a reading. Event time stays behind the slowest partition, unless all that has been written has come.
func (g *KeyGroup) tick(now, listened int64) {
	p := g.pipeline
	bound, _ := g.merge.Span()
	if listened > 0 && g.merge.HeldBytes() == 0 {
		bound = flow.Never
	}
	g.bound(bound)
	for _, in := range p.inputs {
		if in.dated {
			in.clock.Skip(now - listened)
		} else if g.isStalled {
			in.clock.Skip(now)
		}
	}
	for _, clocked := range p.clocked {
		clocked.Skip(now - listened)
	}
	p.advance(time.Unix(0, now))
}

func (g *KeyGroup) bound(t int64) {
	for _, x := range g.split.plan.Exchanges {
		if x.IsDated() {
			g.pipeline.inlets[x.Number].input[0].clock.Bound(t)
		}
	}
}

func (g *KeyGroup) receive(sender int, bytes []byte) {
	if len(g.unread[sender]) == 0 {
		g.unread[sender] = append(g.unread[sender], g.read(sender, bytes)...)
		return
	}
	joined := append(g.unread[sender], bytes...)
	if rest := g.read(sender, joined); len(rest) == len(joined) {
		g.unread[sender] = joined
	} else {
		g.unread[sender] = append([]byte(nil), rest...)
	}
}

// read takes the whole records of a stream, and returns what is left of it.
func (g *KeyGroup) read(sender int, stream []byte) []byte {
	for {
		kind, content, rest, isWhole := exchange.Next(stream)
		if !isWhole {
			return stream
		}
		stream = rest
		switch kind {
		case exchange.KindDealt:
			g.merge.Add(content)
		case exchange.KindProgress:
			g.merge.Note(content)
		case exchange.KindRow:
			g.takeLaterRow(sender, exchange.ReadRow(content))
		case exchange.KindSignal:
			number, signal := exchange.ReadSignal(content)
			g.pipeline.inlets[number].senders[sender].Signal(signal)
			g.pipeline.drain()
		}
	}
}

// takeRow takes a row of a first exchange, as a stream's row is taken.
func (g *KeyGroup) takeRow(row exchange.Row, reached int64) {
	p := g.pipeline
	p.router.isDirected, p.router.only = true, p.inlets[row.Exchange].input
	in := p.router.only[0]
	*in.dealt = row
	if g.split.plan.Exchanges[row.Exchange].IsDated() {
		in.clock.Bound(reached)
	}
	p.take(&g.noRow, -1)
	p.noteUse()
	p.drain()
}

// takeLaterRow takes a row that an operator gave. Other groups may still send earlier ones, so its time says nothing about theirs.
func (g *KeyGroup) takeLaterRow(sender int, row exchange.Row) {
	p := g.pipeline
	g.row = flow.Row{Time: row.Time, Values: state.Values(g.row.Values[:0], row.Values)}
	p.ctx.TimeLimit, p.ctx.HasBegun = flow.Dawn, true
	p.inlets[row.Exchange].senders[sender].Emit(&g.row)
	p.ctx.TimeLimit = flow.Never
	clear(g.row.Values)
	p.noteUse()
	p.drain()
}

// reach moves each stream's time on by the rows that went to other groups, or to none.
func (g *KeyGroup) reach() {
	p := g.pipeline
	slowest, _ := g.merge.Span()
	for _, x := range g.split.plan.Exchanges {
		t := min(slowest, g.merge.Times[x.Number])
		if !x.IsDated() || t <= g.reached[x.Number] {
			continue
		}
		in := p.inlets[x.Number].input[0]
		g.reached[x.Number] = t
		in.clock.Bound(slowest)
		in.clock.Begin(t)
		in.clock.Observe(t)
		p.signalWatermark(in)
	}
	p.ctx.TimeLimit, p.ctx.Source.Rose, p.ctx.Source.Jumped = flow.Never, false, false
	p.drain()
}

// takeOwnRows takes what the group's operators have sent to itself, and then what that causes.
func (g *KeyGroup) takeOwnRows() {
	for {
		parcel := g.outbox.TakeOwn(g.spare)
		g.read(g.outbox.Own, parcel)
		g.spare = value.Recycle(parcel)
		if len(parcel) == 0 {
			return
		}
	}
}
