package join

import (
	"bytes"
	"container/list"
	"errors"
	"fmt"
	"iter"

	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/typed"
	"github.com/weirsql/weir/engine/internal/value"
)

// tableRow is the latest row with one primary key.
type tableRow struct {
	joinKey, data []byte
	place         *list.Element // in byJoinKey
	// number is its place among all that have been upserted, from 1.
	number int64
}

// listedBytes is what a table's row is charged for its place in byJoinKey, where most have a list to themselves.
const listedBytes = 160

func (r *tableRow) size() int { return listedBytes + len(r.joinKey) + len(r.data) }

// Filling says which of its stream's rows a table keeps: the latest for each Primary key, or else the Last few.
type Filling struct {
	Primary []eval.Func
	Last    int64
	// Deletes, unless it is nil, tells a row that removes its key.
	Deletes func(*eval.Env) bool
}

// upserts is the input that fills a table from a stream. The table is part of the state.
type upserts struct {
	*joined
	Filling
	rows *state.Keyed[tableRow]
	// byJoinKey lists each key's rows in the order of rows, so a restore gives the same lists.
	byJoinKey map[string]*list.List
	key       []byte
	row       reader

	upserted int64
	coverage flow.Coverage
	// needed has the columns that decide which rows the query gives.
	needed map[*typed.Part]bool
}

// NewUpserted returns the inputs of a join with a table that a stream fills: the rows, then the table's.
func NewUpserted(ctx *flow.Context, next flow.Operator, pairing *Pairing, filling Filling, needed map[*typed.Part]bool) []flow.Operator {
	t := newTableJoin(ctx, next, pairing)
	u := &upserts{joined: &t.joined, Filling: filling, rows: state.NewKeyed[tableRow](&ctx.Budget), byJoinKey: map[string]*list.List{}}
	u.coverage.Parts, u.needed = pairing.Parts(Right), needed
	t.find = func() *flow.Rejection { return u.offerTo(t) }
	return []flow.Operator{keepingTable(t, u.all), u}
}

// all yields the number and the stored form of each row, from the oldest on.
func (u *upserts) all(yield func(int64, []byte) bool) {
	for entry := range u.rows.All() {
		if !yield(entry.State.number, entry.State.data) {
			return
		}
	}
}

// Retained yields the rows of a table that keeps its last few, from the oldest on. The first column of such a table is its whole row.
func Retained(table flow.Operator) iter.Seq[[]byte] {
	u := table.(*upserts)
	return func(yield func([]byte) bool) {
		for _, data := range u.all {
			if !yield(value.Bytes(state.Values(nil, data)[len(u.Keys[Right])].Text())) {
				return
			}
		}
	}
}

func (u *upserts) offerTo(t *tableJoin) *flow.Rejection {
	rows := u.byJoinKey[string(t.row.key)]
	if rows == nil {
		return nil
	}
	for place := rows.Front(); place != nil && u.coverage.HasGaps(1); place = place.Next() {
		if rejection := u.checkColumns(place.Value.(*tableRow)); rejection != nil {
			return rejection
		}
	}
	for place := rows.Front(); place != nil; place = place.Next() {
		row, known := place.Value.(*tableRow), u.ctx.UnknownCount()
		u.coverage.Mark(u.ctx, row.number)
		t.offered = row.number
		t.offer(row.data)
		u.ctx.UnmarkUnknown(known)
	}
	return nil
}

// checkColumns refuses a row of the table that was stored without a column which an edit has since made decisive.
func (u *upserts) checkColumns(row *tableRow) *flow.Rejection {
	for i, column := range u.coverage.Parts {
		if u.coverage.Lacks(i, row.number) && u.needed[column] {
			return flow.Reject(flow.Interrupted, fmt.Errorf("the table's row was stored before an edit made the query read %s; send that row again", column.Name))
		}
	}
	return nil
}

var errNoPrimaryKey = errors.New("a row of the table must have a value for each field of its key")

func (u *upserts) Row(row *flow.Row) flow.Outcome {
	env := &u.ctx.Env
	env.Row, u.key = row.Values, value.Recycle(u.key)
	for _, field := range u.Primary {
		v := field(env)
		if v.IsNull() {
			return flow.Decline(flow.Reject(flow.Malformed, errNoPrimaryKey))
		}
		if v.IsNumber() { // 1 replaces '1', since a lookup would find both
			v = value.Text(env.Text(v))
		}
		u.key = env.Keyer.Append(u.key, v)
	}
	if u.Last > 0 {
		u.key = state.AppendValue(u.key, value.Int(u.upserted))
	}
	deletes := u.Deletes != nil && u.Deletes(env)
	if !deletes {
		u.row.read(u.Pairing, Right, env)
	}
	if rejection := u.ctx.Failed(); rejection != nil {
		return flow.Decline(rejection)
	}
	if deletes {
		u.remove(u.rows.Find(u.key))
		return flow.Use()
	}
	return u.upsert()
}

// upsert stores the row last read.
func (u *upserts) upsert() flow.Outcome {
	entry, newKeys, keyBytes := u.rows.Find(u.key), 1, u.rows.KeyBytes(len(u.key))
	growth := (&tableRow{joinKey: u.row.key, data: u.row.data}).size()
	if entry != nil {
		newKeys, keyBytes, growth = 0, 0, growth-entry.State.size()
	}
	freed := 0
	if u.Last > 0 && int64(u.rows.Len()) >= u.Last {
		oldest := u.rows.Oldest()
		newKeys, freed = 0, u.rows.KeyBytes(len(oldest.Key()))+oldest.State.size()
	}
	if err := u.ctx.Budget.Check(newKeys, keyBytes+growth-freed); err != nil {
		return flow.Decline(flow.Reject(flow.StateFull, err))
	}
	u.ctx.Budget.Grow(growth)
	u.store(entry)
	u.trim()
	return flow.Use()
}

// trim drops the oldest rows of a table that keeps only its last few.
func (u *upserts) trim() {
	for u.Last > 0 && int64(u.rows.Len()) > u.Last {
		u.remove(u.rows.Oldest())
	}
}

// remove accepts nil.
func (u *upserts) remove(entry *state.Entry[tableRow]) {
	if entry == nil {
		return
	}
	u.unlist(entry)
	u.ctx.Budget.Grow(-entry.State.size())
	entry.State = tableRow{}
	u.rows.Delete(entry)
}

func (u *upserts) unlist(entry *state.Entry[tableRow]) {
	key := string(entry.State.joinKey)
	u.byJoinKey[key].Remove(entry.State.place)
	if u.byJoinKey[key].Len() == 0 {
		delete(u.byJoinKey, key)
	}
}

func (u *upserts) store(entry *state.Entry[tableRow]) {
	switch {
	case entry == nil:
		entry = u.rows.Add(u.key, 0)
		u.list(entry, bytes.Clone(u.row.key))
	case !bytes.Equal(entry.State.joinKey, u.row.key):
		u.unlist(entry)
		u.rows.Touch(entry, 0)
		u.list(entry, bytes.Clone(u.row.key))
	}
	u.upserted++
	entry.State.data, entry.State.number = append(reusable(entry.State.data), u.row.data...), u.upserted
}

func (u *upserts) list(entry *state.Entry[tableRow], joinKey []byte) {
	rows := u.byJoinKey[string(joinKey)]
	if rows == nil {
		rows = list.New()
		u.byJoinKey[string(joinKey)] = rows
	}
	entry.State.joinKey, entry.State.place = joinKey, rows.PushBack(&entry.State)
}

// A table has no time, and a flush leaves it as it is.
func (*upserts) Signal(flow.Signal) {}
func (*upserts) Due() int64         { return flow.Never }

func (u *upserts) Transfer(a *state.Archive) {
	a.Section("table", 2)
	if a.Version() >= 2 {
		u.coverage.Transfer(a, len(u.slots[Right]), flow.ColumnVersion)
		a.Int(&u.upserted)
	}
	u.rows.Transfer(a, func(entry *state.Entry[tableRow]) {
		a.Bytes(&entry.State.joinKey)
		a.Bytes(&entry.State.data)
		if a.Version() >= 2 {
			a.Int(&entry.State.number)
		} else if !a.Failed() {
			u.upserted++
			entry.State.joinKey, entry.State.number = u.hashKeyOf(entry.State.data, entry.State.joinKey), u.upserted
		}
		if a.Restoring() {
			u.list(entry, entry.State.joinKey)
			u.ctx.Budget.Grow(entry.State.size())
		}
	})
}
