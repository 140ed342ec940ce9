package stream

import (
	"math"
	"runtime/debug"
	"sync"
	"sync/atomic"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

// Budget shares memory among jobs. Of the memory that it is given, three quarters are for state and tables, a
// tenth for results on their way, and a tenth for backlogs that have no disk. The rest is the program's and the collector's.
//
// Half of the part for state is set aside in equal shares, so that no job can starve another.
// The other half goes to whoever needs it first.
type Budget struct {
	// size is 0 for no limit.
	size atomic.Int64
	// inFlight and backlogged are the bytes of those two parts that are in use.
	inFlight, backlogged atomic.Int64

	mu       sync.Mutex
	accounts map[*account]struct{}
	// claimed is the sum of the accounts' claims, and share the least that each has.
	claimed, share atomic.Int64
}

// What stands in for a part of the budget when there is no limit.
const (
	unlimitedJobState = 64 << 20
	unlimitedInFlight = 64 << 20
	unlimitedBacklogs = 64 << 20
)

// NewBudget shares so many bytes, or any number if that is 0.
func NewBudget(size int64) *Budget {
	b := &Budget{accounts: map[*account]struct{}{}}
	b.size.Store(size)
	return b
}

var processBudget = NewBudget(0)

// ProcessBudget returns the one budget of the process, after reading its limit afresh: GOMEMLIMIT, or else the cgroup's.
func ProcessBudget() *Budget {
	size := debug.SetMemoryLimit(-1)
	if size == math.MaxInt64 {
		size = cgroupMemory() / 2 // with no limit of its own, Go lets the heap grow to twice what is live
	}
	if processBudget.size.Swap(size) != size {
		processBudget.change(func() {})
	}
	return processBudget
}

// cgroupMemory is 0 where there is no cgroup, or it has no limit.
var cgroupMemory = sync.OnceValue(func() int64 {
	limit, _ := memlimit.FromCgroup()
	return int64(min(limit, math.MaxInt64))
})

func (b *Budget) forState() int64 { return b.size.Load() / 4 * 3 }

// tenth returns the size of one of the smaller parts.
func (b *Budget) tenth(unlimited int64) int64 {
	if size := b.size.Load(); size > 0 {
		return size / 10
	}
	return unlimited
}

// spareInFlight is how many more bytes of results may be on their way.
func (b *Budget) spareInFlight() int64 { return b.tenth(unlimitedInFlight) - b.inFlight.Load() }

// spareBacklog is how many more bytes the backlogs in memory may hold.
func (b *Budget) spareBacklog() int64 { return b.tenth(unlimitedBacklogs) - b.backlogged.Load() }

// change deals the shares out again after an edit of the accounts.
func (b *Budget) change(edit func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	edit()
	b.share.Store(b.forState() / int64(2*max(len(b.accounts), 1)))
	for a := range b.accounts {
		a.reclaim()
	}
}

// account is one job's part of the budget for state.
type account struct {
	budget *Budget
	// used is what it holds, and claim the larger of that and its share.
	used, claim atomic.Int64
}

// open gives the account a share.
func (a *account) open(b *Budget) {
	if a.budget == nil {
		a.budget = b
		b.change(func() { b.accounts[a] = struct{}{} })
	}
}

func (a *account) close() {
	if b := a.budget; b != nil {
		b.change(func() {
			delete(b.accounts, a)
			b.claimed.Add(-a.claim.Swap(0))
		})
		a.budget = nil
	}
}

// use says how many bytes the job now holds.
func (a *account) use(bytes int64) {
	if a.used.Swap(bytes) != bytes && a.budget != nil {
		a.reclaim()
	}
}

func (a *account) reclaim() {
	claim := max(a.used.Load(), a.budget.share.Load())
	a.budget.claimed.Add(claim - a.claim.Swap(claim))
}

// limit returns how much state a job may hold now, beside so many bytes of tables. jobCap is its own limit, or 0.
// Jobs that take a batch at the same moment can together pass the budget by what those batches add.
func (a *account) limit(b *Budget, jobCap, tables int64) int64 {
	if b.size.Load() == 0 {
		if jobCap == 0 {
			return unlimitedJobState
		}
		return jobCap
	}
	others := b.claimed.Load() - a.claim.Load()
	limit := max(b.forState()-others-tables, b.share.Load(), 1)
	if jobCap > 0 {
		return min(limit, jobCap)
	}
	return limit
}
