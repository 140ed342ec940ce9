package stream

import (
	"cmp"
	"slices"
)

// leastCharge is the size from which an answer on its way counts towards the memory budget.
// Smaller ones are bounded by the messages that a chain has under way.
const leastCharge = 4 << 10

// keptAnswers are copies of the answers that senders are carrying. They are part of a job's state: the query has moved
// on, so it could not give them again. If a sender dies with one, it goes to the outbox.
type keptAnswers struct {
	// all are in order of their receipts.
	all []keptAnswer
	// last is the latest receipt.
	last int64
}

type keptAnswer struct {
	receipt int64
	Message
}

func (k *keptAnswers) add(m Message) (receipt int64) {
	k.last++
	k.all = append(k.all, keptAnswer{k.last, m})
	return k.last
}

// remove takes out the answers among count receipts up to one, and gives each to visit if that is not nil.
func (k *keptAnswers) remove(upTo, count int64, visit func(Message)) {
	byReceipt := func(a keptAnswer, receipt int64) int { return cmp.Compare(a.receipt, receipt) }
	from, _ := slices.BinarySearchFunc(k.all, upTo-count+1, byReceipt)
	to, _ := slices.BinarySearchFunc(k.all, upTo+1, byReceipt)
	to = max(to, from)
	for i := from; i < to && visit != nil; i++ {
		visit(k.all[i].Message)
	}
	if from == 0 && to < len(k.all) {
		clear(k.all[:to])
		k.all = k.all[to:]
	} else {
		k.all = slices.Delete(k.all, from, to)
	}
}

// Settle says that the answers of consecutive outcomes have been carried to their end. With a nil err they are
// delivered or in a backlog. Otherwise the job sends those that it has kept by itself.
func (j *Job) Settle(outcomes []Outcome, err error) {
	settled := record{kind: kindSettled}
	if err != nil {
		settled.kind = kindReturned
	}
	charge := 0
	for i := range outcomes {
		charge += outcomes[i].charge
		if receipt := outcomes[i].receipt; receipt != 0 {
			settled.number = receipt
			settled.count++
		}
	}
	if charge == 0 && settled.count == 0 {
		return
	}
	j.Lock()
	defer j.Unlock()
	j.chargeAnswers(-charge)
	if settled.count > 0 && !j.emitter.stopped {
		if err != nil {
			j.finishStep() // a replay must number the outbox's messages as this run does
		}
		j.store.note(&settled)
		j.machine.settleAnswers(&settled)
	}
	j.proceed()
}

func (j *Job) chargeAnswers(bytes int) {
	j.carriedBytes += bytes
	j.wanted.Budget.inFlight.Add(int64(bytes))
}
