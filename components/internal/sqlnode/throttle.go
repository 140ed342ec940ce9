package sqlnode

import (
	"sync/atomic"

	"github.com/weirsql/weir/internal/rulehost"
)

const logInterval = rulehost.LogInterval

// throttle is the log of a holder, which says nothing until it has a host.
type throttle struct {
	host   atomic.Pointer[host]
	topics rulehost.Throttle
}

// warnf is not throttled.
func (t *throttle) warnf(format string, args ...any) {
	if host := t.host.Load(); host != nil {
		host.warnf(format, args...)
	}
}

func (t *throttle) note(name string, count int, cause error) {
	if host := t.host.Load(); host != nil {
		t.topics.Note(host.place(), name, count, cause)
	}
}

func (t *throttle) logHeldBack() { t.topics.LogHeldBack() }
