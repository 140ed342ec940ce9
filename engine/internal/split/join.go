package split

import (
	"github.com/weirsql/weir/engine/internal/join"
	"github.com/weirsql/weir/engine/internal/logical"
	"github.com/weirsql/weir/engine/internal/typed"
)

// joined returns the placement of these rows after each has been paired with rows that every key group has.
func (p placement) joined(pairing *join.Pairing) placement {
	p.names = p.storedAs(pairing.Parts(join.Left))
	return p
}

// placeJoin puts both sides into one domain, whose columns are equalities of the join.
func (p *planner) placeJoin(node *logical.Node, pairing *join.Pairing, isLive bool) placement {
	sides := [2]placement{p.place(node.From[join.Left]), p.place(node.From[join.Right])}
	keys := equalities(pairing)
	if len(keys[join.Left]) == 0 && !sides[join.Left].followsState && !sides[join.Right].followsState {
		p.refuse("its join has no equality in ON, so any row could match any other")
	}
	d, equality := commonDomain(&sides, keys)
	results := placement{isDealt: true, followsState: true, domain: d, names: names{}, isFixed: isLive}
	for side := range sides {
		if !sides[side].isFixed {
			var own []key
			for _, c := range d.columns {
				own = append(own, keys[side][equality[c]])
			}
			p.deal(node, node.From[side], &sides[side], d, own)
		}
	}
	for side := range sides {
		kept := placement{names: names{}}
		for _, c := range d.columns {
			c.equate = pairing.Equate
			kept.names[c] = []*typed.Expr{keys[side][equality[c]].expr}
		}
		if !pairing.Keep[1-side] { // or this side's key is NULL in the other's rows that have no match
			results.names.with(kept.storedAs(pairing.Parts(side)))
		}
	}
	return results
}

// equalities returns each side of those whose values are steady.
func equalities(pairing *join.Pairing) (keys [2][]key) {
	for i := range pairing.Keys[join.Left] {
		var pair [2]key
		isUsable := true
		for side := range pair {
			part := pairing.KeyParts[side][i]
			pair[side] = key{part.Holds, pairing.Keys[side][i], part.Name}
			isUsable = isUsable && isSteady(part.Holds, map[*typed.Expr]bool{})
		}
		if isUsable {
			keys[join.Left] = append(keys[join.Left], pair[join.Left])
			keys[join.Right] = append(keys[join.Right], pair[join.Right])
		}
	}
	return keys
}

// commonDomain returns the domain of a join, and the equality that each of its columns is.
// A side that cannot be dealt again keeps only the columns that the join has too.
func commonDomain(sides *[2]placement, keys [2][]key) (d *domain, equality map[*column]int) {
	equality = map[*column]int{}
	for side := range sides {
		rows := &sides[side]
		if !rows.isFixed {
			continue
		}
		for _, c := range rows.domain.columns {
			equality[c] = rows.keyOf(c, keys[side])
		}
		rows.domain.keep(func(c *column) bool { return equality[c] >= 0 })
		if d == nil {
			d = rows.domain
		} else {
			d.absorb(rows.domain, partnersOf(d, rows.domain, equality))
		}
	}
	if d == nil {
		d = new(domain)
		for i := range keys[join.Left] {
			c := new(column)
			d.columns, equality[c] = append(d.columns, c), i
		}
	}
	return d, equality
}

func partnersOf(left, right *domain, equality map[*column]int) map[*column]*column {
	partners := map[*column]*column{}
	for _, own := range left.columns {
		for _, other := range right.columns {
			if equality[own] == equality[other] {
				partners[own] = other
			}
		}
	}
	return partners
}
