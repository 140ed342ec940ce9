package stream

import (
	"cmp"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/secret"
)

const (
	// A sample holds the latest rows, up to both of these. It takes no more than mostRecentRows in a second.
	mostRecentRows, mostRecentBytes = 100, 32 << 10
	// mostSamples is how many streams have one of their own, so that a busy stream does not push out a quiet one. The rest share the last.
	mostSamples = 4
)

var keepsRecentRows atomic.Bool

// KeepRecentRows says whether the jobs of this process keep a sample of their latest rows, for [Job.Recent]. At first they do not.
func KeepRecentRows(keep bool) { keepsRecentRows.Store(keep) }

// RecentRow is a row that went into a job. Its Meta has no credentials, but secrets are not yet hidden.
type RecentRow struct {
	engine.Row
	Time time.Time

	number int64
}

// Recent returns some of the latest rows that the job has taken, the oldest first.
func (j *Job) Recent() (rows []RecentRow) {
	j.Lock()
	defer j.Unlock()
	for _, s := range j.recent.samples {
		rows = append(rows, s.rows()...)
	}
	slices.SortFunc(rows, func(a, b RecentRow) int { return cmp.Compare(a.number, b.number) })
	if j.running != nil {
		for i := range rows {
			rows[i].Stream = j.running.Query.StreamOf(rows[i].Row)
		}
	}
	return rows
}

// recentRows needs the job's lock. Once its samples have their size, it allocates nothing for a message of one row.
type recentRows struct {
	samples []*sample
	// last numbers the rows that have been kept.
	last int64
	// meta is the metadata of the input under way, as a sample holds it.
	meta        []byte
	credentials credentialKeys
}

// offerTaken is offer for the inputs that have an outcome, but not for one that is to be sent again.
func (r *recentRows) offerTaken(inputs []Input, outcomes []Outcome, now int64) {
	if !keepsRecentRows.Load() {
		return
	}
	for i := range outcomes {
		if failure := outcomes[i].Failure; failure == nil || failure.Reason != engine.ReasonLookup {
			r.offer(&inputs[i], now)
		}
	}
}

func (r *recentRows) offer(in *Input, now int64) {
	if !keepsRecentRows.Load() || !in.reachesQuery() {
		return
	}
	s := r.sampleOf(in.Stream)
	if !s.hasRoom(now) {
		return
	}
	r.readMeta(in.Message)
	if in.elements == nil {
		r.keep(s, in.Stream, in.object, now)
	} else {
		r.keepElements(s, in, now)
	}
}

func (r *recentRows) keepElements(s *sample, in *Input, now int64) {
	for row := range in.elements {
		if !s.hasRoom(now) {
			return
		}
		r.keep(s, in.Stream, row.JSON, now)
	}
}

func (r *recentRows) keep(s *sample, stream string, row []byte, now int64) {
	r.last++
	s.add(sampled{number: r.last, time: now}, stream, r.meta, row)
}

func (r *recentRows) sampleOf(stream string) *sample {
	for _, s := range r.samples {
		if s.stream == stream {
			return s
		}
	}
	if len(r.samples) < mostSamples {
		r.samples = append(r.samples, &sample{stream: strings.Clone(stream)})
	}
	return r.samples[len(r.samples)-1]
}

func (r *recentRows) readMeta(m *Message) {
	const mostMetaBytes = 2 << 10
	r.meta = r.meta[:0]
	add := func(key, value string) {
		if len(r.meta)+len(key)+len(value) <= mostMetaBytes && !r.credentials.has(key) {
			r.meta = appendSized(appendSized(r.meta, key), value)
		}
	}
	if m.Topic != "" {
		add(KeyTopic, m.Topic)
	}
	for key, value := range m.Metadata {
		if key != KeyTopic || m.Topic == "" {
			add(key, value)
		}
	}
}

// credentialKeys remembers, for some keys of the metadata, whether they look like credentials.
type credentialKeys struct{ verdicts map[string]bool }

func (c *credentialKeys) has(key string) bool {
	const mostRemembered = 64
	verdict, isKnown := c.verdicts[key]
	if isKnown {
		return verdict
	}
	verdict = secret.IsName(key) || strings.Contains(strings.ToLower(key), "cookie")
	if c.verdicts == nil {
		c.verdicts = map[string]bool{}
	}
	if len(c.verdicts) < mostRemembered {
		c.verdicts[strings.Clone(key)] = verdict
	}
	return verdict
}
