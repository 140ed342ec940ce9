package stream

import (
	"errors"
	"time"

	"github.com/weirsql/weir/components/metrics"
	"github.com/weirsql/weir/engine"
)

// clustered is a job's part in a cluster. Its own pipeline then takes no row, and it accounts for its shares.
type clustered struct {
	// describe is nil unless the job is in one.
	describe func() metrics.Cluster
	// wasEntered lasts until the job takes a row of its own, since a host stops its endpoints before it flushes.
	wasEntered bool
	shares     map[*Share]shareLevels
}

// shareLevels are a share's figures that do not only rise.
type shareLevels struct {
	keys              int
	stateBytes, limit int64
	// watermark is zero if there is none.
	watermark time.Time
}

var (
	refusedClustered = &engine.Rejection{Reason: engine.ReasonUnknownStream, Err: errors.New("the node runs in a cluster, and takes rows only from its Kafka topics")}
	errRowsClustered = errors.New("the node runs in a cluster, whose members each hold a part of its rows: read them from a sink")
)

// EnterCluster gives the job over to a cluster until leave is called. describe must not call the job.
func (j *Job) EnterCluster(describe func() metrics.Cluster) (leave func(), _ error) {
	j.Lock()
	defer j.Unlock()
	if j.cluster.describe != nil {
		return nil, errors.New("another endpoint runs the node in a cluster: route all its topics from one")
	}
	j.cluster.describe, j.cluster.wasEntered = describe, true
	return func() {
		j.Lock()
		defer j.Unlock()
		j.cluster.describe = nil
	}, nil
}

// addClusterTo puts the shares' levels in the place of the job's own.
func (j *Job) addClusterTo(figures *metrics.Node) {
	j.Lock()
	describe := j.cluster.describe
	if describe != nil {
		figures.Keys, figures.StateBytes, figures.StateLimit, figures.WatermarkLag, figures.HasWatermark = 0, 0, 0, 0, false
	}
	for _, levels := range j.cluster.shares {
		figures.Keys += levels.keys
		figures.StateBytes += levels.stateBytes
		figures.StateLimit += levels.limit
		if lag := time.Since(levels.watermark); !levels.watermark.IsZero() && (!figures.HasWatermark || lag > figures.WatermarkLag) {
			figures.WatermarkLag, figures.HasWatermark = lag, true
		}
	}
	j.Unlock()
	if describe != nil {
		described := describe()
		figures.Cluster, figures.Durable = &described, true
	}
}

// Report adds what the share has done to its job's figures, and gives it its part of the memory budget as that is now.
// A row counts on the member where it ends: in a key group, or before that if it is filtered or rejected there.
func (s *Share) Report() {
	var total counts
	total.add(s.refused.stats(), 1)
	for _, dealer := range s.dealers {
		stats := dealer.Stats()
		if s.Group != nil {
			stats.In, stats.Used, stats.Out = stats.In-stats.Used, 0, 0
		}
		total.add(stats, 1)
	}
	var levels shareLevels
	if s.Group != nil {
		stats := s.Group.Stats()
		total.add(stats, 1)
		levels = shareLevels{keys: stats.Keys, stateBytes: stats.StateBytes, limit: s.limit()}
		if watermark, ok := s.Group.Watermark(); ok {
			levels.watermark = watermark
		}
	}
	j := s.job
	j.Lock()
	defer j.Unlock()
	if !j.closed && j.running == s.config && j.wanted == s.config && !j.refreshing { // a share can be older than its configuration's Install
		j.startRefreshes()
	}
	j.counters.add(total.stats(), 1)
	j.counters.add(s.reported.stats(), -1)
	for expression, count := range total.InvalidValues {
		increase(&j.counters.InvalidValues, expression, count-s.reported.InvalidValues[expression])
	}
	s.reported = total
	if j.cluster.shares == nil {
		j.cluster.shares = map[*Share]shareLevels{}
	}
	j.cluster.shares[s] = levels
}

// limit bounds the key group's state, and returns to how many bytes.
func (s *Share) limit() int64 {
	limits := s.config.Limits
	s.account.use(s.Group.StateBytes())
	limits.MaxStateBytes = s.account.limit(s.config.Budget, limits.MaxStateBytes, 0)
	s.Group.SetLimits(limits)
	return limits.MaxStateBytes
}

// Close gives the share's memory back to the budget.
func (s *Share) Close() {
	s.account.close()
	s.job.Lock()
	defer s.job.Unlock()
	delete(s.job.cluster.shares, s)
}
