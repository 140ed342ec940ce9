package bus

import (
	"container/list"
	"slices"
	"sync/atomic"

	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir/internal/topic"
)

// keptOverhead is about what a kept row takes beside its text.
const keptOverhead = 256

// Keeper holds the latest row for each key of a topic, up to MaxBytes of them, for subscribers that come later.
type Keeper struct {
	Pool   types.RuleEnginePool
	Filter topic.Filter
	// Endpoint is the id of the endpoints, in any chain, whose queues start with the kept rows if they have the same Filter.
	Endpoint string
	// Key is the field of a row that holds its key.
	Key string
	// OnFull is called once, under the package's lock, when a row is first forgotten for lack of room.
	OnFull func()

	byKey map[string]*list.Element
	// rows and deletions hold a *kept each, oldest first.
	rows, deletions list.List
	bytes           int
	wasFull         bool
}

type kept struct {
	key     string
	message Message
	in      *list.List
}

func (k *kept) size() int { return k.message.bytes + len(k.key) + keptOverhead }

var (
	keepers []*Keeper
	// filling counts the queues that have kept rows yet to be taken.
	filling atomic.Int64
)

// Start keeps what is published from now on.
func (k *Keeper) Start() {
	mu.Lock()
	defer mu.Unlock()
	k.start()
}

func (k *Keeper) start() { k.byKey, keepers = map[string]*list.Element{}, append(keepers, k) }

// Stop forgets all.
func (k *Keeper) Stop() {
	mu.Lock()
	defer mu.Unlock()
	k.stop()
}

func (k *Keeper) stop() {
	keepers = slices.DeleteFunc(keepers, func(other *Keeper) bool { return other == k })
}

// retain gives the queue a keeper for each route of a subscriber with RetainBy, and stops its others.
func (q *queue) retain(s *Subscriber) {
	former := q.keepers
	q.keepers = map[topic.Filter]*Keeper{}
	for _, r := range s.routes {
		k := former[r.Filter]
		if s.RetainBy == "" || q.keepers[r.Filter] != nil {
			continue
		}
		if k == nil || k.Key != s.RetainBy {
			k = &Keeper{Pool: q.name.Pool, Filter: r.Filter, Endpoint: q.name.Endpoint, Key: s.RetainBy, OnFull: s.OnFull}
			k.start()
		}
		q.keepers[r.Filter] = k
	}
	for filter, k := range former {
		if q.keepers[filter] != k {
			k.stop()
		}
	}
}

// keep gives a message to the keepers of its topic, and returns how many they are.
func keep(pool types.RuleEnginePool, m *Message) (count int) {
	for _, k := range keepers {
		if k.Pool != pool || !k.Filter.Matches(m.Topic) {
			continue
		}
		count++
		for _, row := range m.rowsBy(k.Key) {
			k.add(row, m)
		}
	}
	return count
}

// add leaves out the message's position, by which a node would take the row for a repeat.
func (k *Keeper) add(row keyedRow, from *Message) {
	if former := k.byKey[row.key]; former != nil {
		k.remove(former)
	}
	entry := &kept{key: row.key, in: &k.rows}
	entry.message = Message{Topic: from.Topic, Data: row.data, DataType: from.DataType, Metadata: from.Metadata, IsTyped: from.IsTyped, Rows: 1, bytes: from.bytes - len(from.Data) + len(row.data)}
	if row.deletes {
		entry.in = &k.deletions
	}
	k.byKey[row.key] = entry.in.PushBack(entry)
	k.bytes += entry.size()
	for k.bytes > MaxBytes && k.deletions.Len() > 0 {
		k.remove(k.deletions.Front())
	}
	for k.bytes > MaxBytes {
		k.remove(k.rows.Front())
		if !k.wasFull {
			k.wasFull = true
			k.OnFull()
		}
	}
}

func (k *Keeper) remove(element *list.Element) {
	entry := element.Value.(*kept)
	entry.in.Remove(element)
	delete(k.byKey, entry.key)
	k.bytes -= entry.size()
}

// Refill queues the kept rows again for a chain, whose node may have lost them in an edit.
func Refill(pool types.RuleEnginePool, chain string) {
	mu.Lock()
	defer mu.Unlock()
	for _, q := range queues {
		if q.name.Pool == pool && q.name.Chain == chain {
			q.fill()
		}
	}
}

// fill queues the rows of the queue's keeper, if it has one. The deletions are for a node that has stored their keys.
func (q *queue) fill() {
	for _, k := range keepers {
		hasFilter := slices.ContainsFunc(q.routes(), func(r Route) bool { return r.Filter == k.Filter })
		if k.Pool != q.name.Pool || k.Endpoint != q.name.Endpoint || !hasFilter || len(k.byKey) == 0 {
			continue
		}
		for _, entries := range []*list.List{&k.deletions, &k.rows} {
			for element := entries.Front(); element != nil; element = element.Next() {
				copied := element.Value.(*kept).message
				q.push(&copied)
			}
		}
		if !q.isFilling() {
			filling.Add(1)
		}
		q.filled = q.taken + uint64(len(q.messages))
	}
}

func (q *queue) isFilling() bool { return q.taken < q.filled }

// IsFilling reports whether any chain has kept rows yet to take. It costs no lock.
func IsFilling() bool { return filling.Load() > 0 }

// AwaitFilled returns once the other endpoints of a chain have delivered their kept rows, or their queues stand still.
// One that has such rows itself does not wait.
func AwaitFilled(name Name) {
	mu.Lock()
	defer mu.Unlock()
	if slices.ContainsFunc(queues, func(q *queue) bool { return q.name == name && q.isFilling() }) {
		return
	}
	for _, q := range slices.Clone(queues) {
		if q.name.Pool == name.Pool && q.name.Chain == name.Chain {
			q.awaitTaken(q.isFilling)
		}
	}
}
