package stream

import (
	"runtime/debug"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTheBudgetIsSharedFairly(t *testing.T) {
	budget := NewBudget(800) // of which 600 are for state
	var greedy, modest, late account
	greedy.open(budget)
	assert.EqualValues(t, 600, greedy.limit(budget, 0, 0))
	assert.EqualValues(t, 50, greedy.limit(budget, 50, 0), "a job's own limit")
	assert.EqualValues(t, 500, greedy.limit(budget, 0, 100), "its tables count")

	modest.open(budget)
	greedy.use(greedy.limit(budget, 0, 0))
	assert.EqualValues(t, 450, greedy.limit(budget, 0, 0), "the other's share is set aside")
	assert.EqualValues(t, 150, modest.limit(budget, 0, 0))

	late.open(budget)
	assert.EqualValues(t, 100, late.limit(budget, 0, 0), "a newcomer has a share although all is taken")
	assert.EqualValues(t, 400, greedy.limit(budget, 0, 0))

	greedy.close()
	assert.EqualValues(t, 450, modest.limit(budget, 0, 0))
}

func TestWithNoLimitEachJobHasItsOwn(t *testing.T) {
	var a account
	budget := NewBudget(0)
	a.open(budget)
	assert.EqualValues(t, 64<<20, a.limit(budget, 0, 0))
	assert.EqualValues(t, 1<<30, a.limit(budget, 1<<30, 0))
}

func TestTheProcessBudgetFollowsGosLimit(t *testing.T) {
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(800 << 20))
	assert.EqualValues(t, 600<<20, ProcessBudget().forState())
}
