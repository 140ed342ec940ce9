package streamdecode

import (
	"maps"
	"sync"
	"sync/atomic"

	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir/components/metrics"
	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/rulehost"
	"github.com/weirsql/weir/internal/rulehost/chain"
	"github.com/weirsql/weir/internal/stream"
)

// Metrics returns the figures of a chain's x/streamDecode nodes, upstream first. It never waits for a sink.
func Metrics(ruleEngine types.RuleEngine) []metrics.Decoder {
	return chain.Decoders(ruleEngine)
}

type stage int

const (
	stageInput stage = iota
	stageRateLimit
	stageDecompress
	stageFormat
	stageSchema
	stageCount
)

var stageNames = [stageCount]string{"input", "rate_limit", "decompress", "format", "schema"}

// tallies are a node's counts, which its successor under the same id takes over.
type tallies struct {
	mu     sync.Mutex
	stages [stageCount]metrics.Stage
	// passed are further messages that have come to each stage and gone on. They need no lock.
	passed [stageCount]atomic.Int64
}

// tally is a change to a stage's counts.
type tally struct{ out, superseded, held int }

func (t *tallies) count(at stage, change tally) {
	t.mu.Lock()
	defer t.mu.Unlock()
	s := &t.stages[at]
	s.In += int64(change.out + change.superseded + change.held)
	s.Out += int64(change.out)
	s.Superseded += int64(change.superseded)
	s.Held += int64(change.held)
}

func (t *tallies) pass(at stage) { t.passed[at].Add(1) }

func (t *tallies) read(at stage) metrics.Stage {
	t.mu.Lock()
	defer t.mu.Unlock()
	s, passed := t.stages[at], t.passed[at].Load()
	s.In += passed
	s.Out += passed
	s.Name, s.Rejected = stageNames[at], maps.Clone(s.Rejected)
	return s
}

// ledger accounts for what a node does, in its counts and in the log.
type ledger struct {
	*tallies
	place *rulehost.Place
	log   *stream.Log
}

func (l *ledger) warn(text string) { l.place.Warn(text) }

func (l *ledger) note(topic string, count int, cause error) { l.log.Note(topic, count, cause) }

// reject accounts for one message.
func (l *ledger) reject(at stage, reason engine.Reason, cause error) *rejection {
	r := &rejection{reason: reason, cause: cause}
	l.countRejected(at, r, 1)
	return r
}

func (l *ledger) countRejected(at stage, r *rejection, count int) {
	l.note("rejected as "+string(r.reason), count, r.cause)
	l.mu.Lock()
	defer l.mu.Unlock()
	s := &l.stages[at]
	if s.Rejected == nil {
		s.Rejected = map[engine.Reason]int64{}
	}
	s.In += int64(count)
	s.Rejected[r.reason] += int64(count)
}

// DecoderMetrics returns the node's figures.
func (n *node) DecoderMetrics() metrics.Decoder {
	figures := metrics.Decoder{ID: n.place.ID}
	has := [stageCount]bool{
		stageInput: true, stageRateLimit: n.limiter != nil, stageDecompress: n.stages.unpack != nil,
		stageFormat: true, stageSchema: n.stages.schema != nil,
	}
	for at := range stageCount {
		if has[at] {
			figures.Stages = append(figures.Stages, n.read(at))
		}
	}
	return figures
}
