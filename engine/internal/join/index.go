package join

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/bits"
	"sync/atomic"

	"github.com/weirsql/weir/engine/internal/census"
	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/jsonrow"
	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/value"
)

// Index holds the columns that one join needs of a table whose rows are replaced
// whole. Pipelines share it, and a replacement never makes them wait.
type Index struct {
	Name    string
	Shape   *jsonrow.Shape
	Pairing *Pairing
	// Source is the table's number in Census.
	Source int
	Census *census.Plan
	// Watchdog may be nil.
	Watchdog eval.Watchdog
	current  atomic.Pointer[indexed]
}

// indexed chains the rows of each bucket, counting from 1. Keys that share a hash are told apart as they are offered.
type indexed struct {
	// data has the stored form of the rows, one after the other.
	data []byte
	// first has the first row of each bucket. Their number is a power of two, and over twice that of the rows.
	first []int32
	// links has row n at index n. The link at 0 only says that the first row's data starts at 0.
	links []link
	// unkeyed is the error of a row whose key could not be computed. Any miss might have been that row.
	unkeyed error
	// tally says which of the fields that are read the rows have.
	tally census.Tally
}

// link is a row's hash, the next row in its bucket, and where its data ends.
type link struct {
	hash uint32
	next int32
	end  int
}

func (x *indexed) row(n int32) []byte { return x.data[x.links[n-1].end:x.links[n].end] }

// seek returns the first row with a hash from the nth of its bucket on, or 0.
func (x *indexed) seek(n int32, hash uint32) int32 {
	for n > 0 && x.links[n].hash != hash {
		n = x.links[n].next
	}
	return n
}

// next returns the row with a hash after the nth, or 0.
func (x *indexed) next(n int32, hash uint32) int32 { return x.seek(x.links[n].next, hash) }

func (x *indexed) bucket(hash uint32) *int32 { return &x.first[hash&uint32(len(x.first)-1)] }

// Replace indexes rows, which must be valid JSON objects, in place of the earlier ones.
func (x *Index) Replace(rows *Packed) {
	table := &indexed{first: make([]int32, 2<<bits.Len(uint(rows.Len()))), links: make([]link, 1, 1+rows.Len()), tally: census.NewTally(x.Census)}
	pending := x.Census.Pending(x.Source)
	env, r := &eval.Env{Row: make([]value.Value, x.Shape.Slots()), Calendar: x.Pairing.Calendar, Watchdog: x.Watchdog}, reader{}
	// Each row goes to the front of its chain, so the last goes in first.
	for i := rows.Len() - 1; i >= 0; i-- {
		env.Arena.Reset()
		env.Fail(x.Shape.Decode(rows.At(i), env.Row, &env.Arena))
		if pending.Check(&table.tally, env.Row) {
			table.tally.Names(x.Source).AddObject("", value.Object(value.View(bytes.TrimSpace(rows.At(i)))), &env.Arena)
		}
		r.read(x.Pairing, Right, env)
		if err := env.TakeErr(); err != nil {
			table.unkeyed = fmt.Errorf("there is no match, but row %d of the table %s has no key: %w", i+1, x.Name, err)
		} else if !r.null || x.Pairing.Keep[Right] {
			hash := state.Hash(r.key)
			table.data = append(table.data, r.data...)
			first := table.bucket(hash)
			table.links = append(table.links, link{hash, *first, len(table.data)})
			*first = int32(len(table.links) - 1)
		}
	}
	x.current.Store(table)
}

// Tally returns the census of the rows that the table has now. It must not be changed.
func (x *Index) Tally() *census.Tally { return &x.current.Load().tally }

// indexJoin is the join with an Index.
type indexJoin struct {
	*tableJoin
	index *Index
}

// NewIndexed returns the join with an Index, which must have been given its rows.
func NewIndexed(ctx *flow.Context, next flow.Operator, x *Index) flow.Operator {
	j := &indexJoin{tableJoin: newTableJoin(ctx, next, x.Pairing), index: x}
	j.find = j.offerRows
	if j.Keep[Right] {
		return keepingTable(j.tableJoin, x.all)
	}
	return j
}

func (x *Index) all(yield func(int64, []byte) bool) {
	table := x.current.Load()
	for n := int32(len(table.links) - 1); n > 0 && yield(int64(n), table.row(n)); {
		n--
	}
}

func (j *indexJoin) offerRows() *flow.Rejection {
	if j.ctx.Env.Tape != nil {
		return j.findTaped(j.index)
	}
	table, hash := j.index.current.Load(), state.Hash(j.row.key)
	for n := table.seek(*table.bucket(hash), hash); n > 0; n = table.next(n, hash) {
		j.offered = int64(n)
		j.offer(table.row(n))
	}
	if j.matched {
		return nil
	}
	return flow.Reject(flow.Function, table.unkeyed)
}

// Row looks a word up as it is, without encoding it. A word equals nothing but itself.
func (j *indexJoin) Row(row *flow.Row) flow.Outcome {
	word, isWord := j.wordKey(Left, row.Values)
	table := j.index.current.Load()
	if !isWord || table.unkeyed != nil || j.ctx.Env.Tape != nil {
		return j.tableJoin.Row(row)
	}
	hash := state.HashText(word)
	n := *table.bucket(hash)
	j.copy(Left, row.Values)
	if rejection := j.ctx.Failed(); rejection != nil {
		return flow.Decline(rejection)
	}
	j.out.Time, j.matched = row.Time, false
	for n = table.seek(n, hash); n > 0; n = table.next(n, hash) {
		data := table.row(n)
		if !state.StartsWithShortText(data) {
			continue
		}
		if key, columns := state.NextShortText(data); key.Text() == word {
			j.loadColumns(Right, columns)
			if !j.matched && table.next(n, hash) == 0 && j.isUnconditional() {
				return j.sendOnly()
			}
			j.pair()
		}
	}
	return j.finish()
}

// findTaped is an Index's find by way of the tape. The answer is unkeyed, and then each row of the key's hash after its number.
func (t *tableJoin) findTaped(x *Index) *flow.Rejection {
	answer, _ := t.ctx.Env.Tape.Ask(x.Name, t.row.key, func(dst []byte) []byte {
		table, hash := x.current.Load(), state.Hash(t.row.key)
		dst = eval.AppendError(dst, table.unkeyed)
		for n := table.seek(*table.bucket(hash), hash); n > 0; n = table.next(n, hash) {
			dst = state.AppendBytes(binary.AppendVarint(dst, int64(n)), table.row(n))
		}
		return dst
	})
	rows, unkeyed := eval.CutError(answer)
	for len(rows) > 0 {
		var row []byte
		t.offered, rows = state.NextInt(rows)
		row, rows = state.NextBytes(rows)
		t.offer(row)
	}
	if t.matched {
		return nil
	}
	return flow.Reject(flow.Function, unkeyed)
}
