package rulehost

import (
	"slices"
	"sync"
	"time"

	"github.com/rulego/rulego/api/types"
)

// RuleGo destroys a chain's endpoints in the middle of its reload, while their messages wait for its end.
// To wait for those would hang, and to reconnect would lose what the server does not keep. So an endpoint's
// work is left an orphan, which the new endpoint adopts if it has the same id and configuration.

// PollInterval is how often to look at what RuleGo gives no sign of.
const PollInterval = 5 * time.Millisecond

// Work is what an endpoint runs.
type Work interface {
	// SetOrphaned says whether its chain is between two of its endpoints.
	SetOrphaned(bool)
	Stop()
}

// orphan is work whose endpoint was destroyed by a reload of holder, until it is adopted or has ended.
type orphan struct {
	work    Work
	key     string
	holder  types.RuleEngine
	doomed  bool
	settled chan struct{}
}

var orphans struct {
	sync.Mutex
	list []*orphan
}

// HolderOf returns the rule engine of a pool that runs a definition. There is none while it loads, or if it failed to.
func HolderOf(pool types.RuleEnginePool, definition *types.RuleChain) (found types.RuleEngine) {
	pool.Range(func(_, value any) bool {
		if e, ok := value.(types.RuleEngine); ok && e.RootRuleChainCtx().Definition() == definition {
			found = e
		}
		return found == nil
	})
	return found
}

// Release stops the work of an endpoint that is destroyed, unless its holder, which may be nil, is reloading.
// key is the same for two endpoints of which one can go on for the other.
func Release(holder types.RuleEngine, key string, work Work) {
	if holder == nil || !isReloading(holder) {
		work.Stop()
		return
	}
	o := &orphan{work: work, key: key, holder: holder, settled: make(chan struct{})}
	work.SetOrphaned(true)
	orphans.Lock()
	orphans.list = append(orphans.list, o)
	orphans.Unlock()
	go o.expire()
}

// expire stops the work if the reload ends without adopting it.
func (o *orphan) expire() {
	for isReloading(o.holder) {
		select {
		case <-o.settled:
			return
		case <-time.After(PollInterval):
		}
	}
	orphans.Lock()
	o.doomed = slices.Contains(orphans.list, o)
	orphans.Unlock()
	if o.doomed {
		o.work.SetOrphaned(false)
		o.work.Stop()
		orphans.Lock()
		defer orphans.Unlock()
		o.settle()
	}
}

// settle needs the lock of orphans.
func (o *orphan) settle() {
	orphans.list = slices.DeleteFunc(orphans.list, func(other *orphan) bool { return other == o })
	close(o.settled)
}

// Adopt returns the orphan with a key, which is still marked as one. With none it returns what
// to wait for before starting afresh, since the chain's other orphans may hold the same client id or folder.
func Adopt(holder types.RuleEngine, key string) (_ Work, predecessors []<-chan struct{}) {
	orphans.Lock()
	defer orphans.Unlock()
	for _, o := range orphans.list {
		if o.holder != holder {
			continue
		}
		if !o.doomed && o.key == key {
			o.settle()
			return o.work, nil
		}
		predecessors = append(predecessors, o.settled)
	}
	return nil, predecessors
}
