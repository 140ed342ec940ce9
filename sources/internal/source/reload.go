package source

import (
	"slices"
	"sync"
	"time"

	"github.com/rulego/rulego/api/types"
)

// RuleGo destroys a chain's endpoints in the middle of its reload, while their messages wait for its end.
// To wait for those would hang, and to reconnect would lose what the server does not keep. So the runner
// is left an orphan, which the new endpoint adopts if its configuration is the same.

// glance is how often to look at what RuleGo gives no sign of.
const glance = 5 * time.Millisecond

// orphan is a runner whose endpoint was destroyed by a reload of holder, until it is adopted or has ended.
type orphan struct {
	*runner
	holder  types.RuleEngine
	doomed  bool
	settled chan struct{}
}

var orphans struct {
	sync.Mutex
	list []*orphan
}

func isReloading(e types.RuleEngine) bool {
	state, ok := e.(interface{ IsReloading() bool })
	return ok && state.IsReloading()
}

// release stops the runner, unless its chain is reloading.
func (r *runner) release() {
	holder := r.wiring.Load().holder()
	if holder == nil || !isReloading(holder) {
		r.stop()
		return
	}
	o := &orphan{runner: r, holder: holder, settled: make(chan struct{})}
	r.orphaned.Store(true)
	orphans.Lock()
	orphans.list = append(orphans.list, o)
	orphans.Unlock()
	go o.expire()
}

// expire stops the runner if the reload ends without adopting it.
func (o *orphan) expire() {
	for isReloading(o.holder) {
		select {
		case <-o.settled:
			return
		case <-time.After(glance):
		}
	}
	orphans.Lock()
	o.doomed = slices.Contains(orphans.list, o)
	orphans.Unlock()
	if o.doomed {
		o.orphaned.Store(false)
		o.stop()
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

func adoptOrStart(host *Host, s *settings, w wiring) *runner {
	adopted, predecessors := adopt(host, s, w)
	if adopted != nil {
		return adopted
	}
	return start(host, s, w, predecessors)
}

// adopt otherwise returns what to wait for, since the chain's other orphans may hold the same client id or folder.
func adopt(host *Host, s *settings, w wiring) (_ *runner, predecessors []<-chan struct{}) {
	holder := w.holder()
	orphans.Lock()
	defer orphans.Unlock()
	for _, o := range orphans.list {
		if o.holder != holder {
			continue
		}
		if !o.doomed && o.host.id == host.id && o.settings.meaning == s.meaning {
			o.settle()
			o.rewire(w)
			o.orphaned.Store(false)
			return o.runner, nil
		}
		predecessors = append(predecessors, o.settled)
	}
	return nil, predecessors
}
