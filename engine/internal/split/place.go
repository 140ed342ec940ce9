package split

import (
	"cmp"
	"fmt"

	"github.com/weirsql/weir/engine/internal/logical"
)

type planner struct {
	exchanges []*Exchange
	refusal   *Refusal
}

func (p *planner) refuse(format string, args ...any) {
	if p.refusal == nil {
		p.refusal = &Refusal{fmt.Sprintf(format, args...)}
	}
}

// place adds the exchanges that a node needs, after those of the nodes that feed it, and returns where its rows are.
func (p *planner) place(node *logical.Node) placement {
	switch op := node.Op.(type) {
	case *logical.Scan:
		if op.Rows != nil {
			p.refuse("every key group would read the rows of VALUES; declare them as a table")
		}
		return placement{}
	case *logical.Union:
		return p.placeUnion(node)
	case *logical.StreamJoin:
		return p.placeJoin(node, op.Pairing, false)
	case *logical.LiveJoin:
		return p.placeJoin(node, op.Pairing, !op.Spec.Appends())
	case *logical.UpsertJoin:
		rows := p.dealt(node, node.From[0], p.place(node.From[0]))
		p.place(node.From[1])
		p.add(node, node.From[1], placement{}, Everywhere)
		return rows.joined(op.Pairing)
	case *logical.Analyze:
		return p.placeAnalytics(node, op)
	}
	if len(node.From) != 1 {
		verb, _ := node.Op.Describe()
		p.refuse("its %s needs all the rows of its streams in one order", verb)
		return placement{}
	}
	return p.placeUnary(node, p.place(node.From[0]))
}

func (p *planner) placeUnary(node *logical.Node, rows placement) placement {
	switch op := node.Op.(type) {
	case *logical.Filter, *logical.Project, *logical.Memos, *logical.Unnest, *logical.Repeat, *logical.Ties, *logical.Output, *logical.Changes:
		return rows
	case *logical.TableJoin:
		if op.Remote != nil && rows.isDealt {
			p.refuse("the remote table %s is looked up where rows are read, so join it in each branch of the UNION", op.Remote.Name)
		}
		return rows.joined(op.Pairing)
	case *logical.UnnestJoin:
		return rows.joined(op.Pairing)
	case *logical.Retime:
		return p.dealt(node, node.From[0], rows)
	case *logical.Redate:
		if !rows.isDealt {
			return rows
		}
		return p.byKeys(node, rows, nil, true) // its watermark follows the rows that it sees, so it must see all
	case *logical.Window:
		return p.placeWindow(node, op, rows)
	case *logical.Match:
		return p.placeMatch(node, op, rows)
	case *logical.Distinct:
		return p.amongWindow(node, rows, op.Scope, distinctKeys(op))
	case *logical.Sort:
		return p.amongWindow(node, rows, op.Scope, nil)
	case *logical.Limit:
		if op.Scope == logical.OfStream && !rows.followsState {
			p.refuse("LIMIT counts the rows of the whole stream, and its partitions have no common order")
		}
		return p.amongWindow(node, rows, op.Scope, nil)
	case *logical.Group:
		return p.byKeys(node, rows, keysOf(op.Keys, op.Spec.Keys, op.Spec.KeyNames), false).live()
	case *logical.Rank:
		return p.placeRank(node, op, rows)
	default:
		if !rows.followsState {
			verb, _ := op.Describe()
			p.refuse("its %s needs all the rows of the stream in one order", cmp.Or(verb, "plan"))
		}
		return p.byKeys(node, rows, nil, true)
	}
}

// byKeys brings together the rows that agree in the keys, for a node with one input. With no keys, that is all of them.
func (p *planner) byKeys(node *logical.Node, rows placement, keys []key, needsOrder bool) placement {
	return p.byKeysAt(node, node.From[0], rows, keys, needsOrder)
}

// byKeysAt is byKeys with the exchange, if one is needed, after an earlier node.
func (p *planner) byKeysAt(node, from *logical.Node, rows placement, keys []key, needsOrder bool) placement {
	switch {
	case rows.isWithin(keys):
	case rows.isFixed:
		rows.domain.keep(func(c *column) bool { return rows.keyOf(c, keys) >= 0 })
	default:
		d := new(domain)
		for range keys {
			d.columns = append(d.columns, new(column))
		}
		x := p.deal(node, from, &rows, d, keys)
		if needsOrder && !x.IsFirst() {
			x.Order = max(rows.order, ByTime)
		}
	}
	rows.followsState = true
	return rows
}

// deal sends rows into a domain. keys has one for each of its columns.
func (p *planner) deal(node, from *logical.Node, rows *placement, d *domain, keys []key) *Exchange {
	x := p.add(node, from, *rows, ByKey)
	x.domain, x.reads = d, map[*column]Key{}
	d.exchanges = append(d.exchanges, x)
	rows.isDealt, rows.domain, rows.names = true, d, names{}
	for i, c := range d.columns {
		x.reads[c] = Key{Read: keys[i].read, Text: keys[i].text}
		rows.names[c] = append(rows.names[c], keys[i].expr)
	}
	return x
}

// dealt makes sure that rows have passed an exchange, which gives them the time of the whole stream.
func (p *planner) dealt(node, from *logical.Node, rows placement) placement {
	if !rows.isDealt {
		p.add(node, from, rows, Stay)
		rows.isDealt = true
	}
	return rows
}

func (p *planner) add(node, from *logical.Node, rows placement, route Route) *Exchange {
	x := &Exchange{Number: len(p.exchanges), From: from, To: node, Route: route}
	x.findContext()
	if !rows.isDealt {
		x.findScan()
	}
	p.exchanges = append(p.exchanges, x)
	return x
}

// findScan notes the stream of a first exchange, and what dates its rows last.
func (x *Exchange) findScan() {
	for node := range x.From.All() {
		switch op := node.Op.(type) {
		case *logical.Scan:
			x.Scan, x.Timing = node, op.Timing
		case *logical.Redate:
			x.Timing = op.Timing
		}
	}
}

// findContext notes what the operators have set beside the row, since the last one that made a row of its own.
func (x *Exchange) findContext() {
	for x.Source = x.From; ; x.Source = x.Source.From[0] {
		switch op := x.Source.Op.(type) {
		case *logical.Memos:
			x.Memos = append(x.Memos, op)
		case *logical.Analyze, *logical.Rank:
			x.HasAnalytic = true
		case *logical.Unnest:
			x.HasElement = x.HasElement || op.Read != nil
		case *logical.Repeat:
			x.HasSet = true
		case *logical.Filter, *logical.Redate, *logical.Retime, *logical.InOrder, *logical.Ties, *logical.Distinct, *logical.Sort, *logical.Limit:
		default:
			return
		}
	}
}

func (p *planner) placeUnion(node *logical.Node) placement {
	var branches []placement
	for _, from := range node.From {
		branches = append(branches, p.place(from))
	}
	united := placement{isDealt: true}
	for _, branch := range branches {
		united.isFixed = united.isFixed || branch.isFixed
		united.followsState = united.followsState || branch.followsState
	}
	if united.isFixed {
		united.domain = new(domain)
	}
	for i, branch := range branches {
		switch {
		case united.domain == nil:
			p.dealt(node, node.From[i], branch)
		case branch.isFixed:
			united.domain.absorb(branch.domain, nil)
		default:
			p.deal(node, node.From[i], &branch, united.domain, nil)
		}
	}
	return united
}
