package chaintest

import (
	"context"
	"fmt"
	"io"
	"sync/atomic"
	"time"

	"github.com/rulego/rulego/api/types"
	"github.com/rulego/rulego/utils/cache"

	"github.com/weirsql/weir/host"
)

// headStart is how long before midnight the chains start, so that their subscribers are listening by then.
const headStart = 10 * time.Second

// run is one start of the chains. It lives on the virtual clock.
type run struct {
	chains    *chainSet
	host      *host.Host
	scheduler *scheduler
	recorder  *recorder
	standIns  *standIns
	stopped   bool
}

// play keeps the number of the line that it is at in line.
func play(chains *chainSet, transcript *Transcript, line *atomic.Int64) (*Report, error) {
	time.Sleep(time.Until(midnight.Add(-headStart)))
	memory := cache.NewMemoryCache(time.Hour)
	defer memory.StopGC()
	r := newRun(chains, memory)
	defer r.scheduler.run(r.stop)

	var err error
	r.scheduler.run(func() { err = r.start() })
	if err != nil {
		return nil, err
	}
	report := &Report{transcript: transcript}
	for _, step := range transcript.steps {
		line.Store(int64(step.number))
		r.scheduler.run(func() { err = r.take(step) })
		if err != nil {
			return nil, transcript.errorAt(step.number, err)
		}
		events, err := r.recorder.take()
		if err != nil {
			return nil, transcript.errorAt(step.number, err)
		}
		report.add(compare(step, events), chains)
	}
	report.log = r.recorder.logged()
	return report, nil
}

func newRun(chains *chainSet, memory types.Cache) *run {
	r := &run{chains: chains, scheduler: newScheduler(), recorder: newRecorder()}
	r.host = host.New(r.recorder.outcomes(), io.Discard, "")
	r.host.Configure(func(config *types.Config) {
		r.standIns = &standIns{ComponentRegistry: config.ComponentsRegistry, recorder: r.recorder, scheduler: r.scheduler}
		config.ComponentsRegistry = r.standIns
		config.Pool = r.scheduler
		config.Logger = r.recorder
		config.Cache = memory
	})
	return r
}

// start returns at midnight. Schedules start only then, so that none fires before the first line.
func (r *run) start() error {
	if err := r.host.Start(r.chains.all); err != nil {
		r.stopped = true
		return err
	}
	time.Sleep(time.Until(midnight))
	for _, chain := range r.chains.all {
		chain.Definition().Metadata.Endpoints = r.chains.schedules[chain]
		if err := r.host.AddEndpoints(chain); err != nil {
			return fmt.Errorf("%s: %w", chain.Path, err)
		}
	}
	return nil
}

func (r *run) take(s *step) error {
	switch s.verb {
	case verbIn:
		return r.send(s.line)
	case verbWait:
		time.Sleep(s.span)
	case verbReply:
		at, _ := r.chains.find(s.settings[keyNode]) // checkNames has found it
		r.standIns.replies.Store(at, s.data)
	case verbFlush:
		r.stopped = true
		_ = r.host.FlushAndStop(context.Background()) // what it could not deliver has been recorded as failed
	}
	return nil
}

func (r *run) send(in *line) error {
	deliveries, err := r.chains.route(in)
	if err != nil {
		return err
	}
	if len(deliveries) == 0 {
		r.recorder.add(event{verb: verbReject, reason: reasonUnrouted, cause: r.chains.describeRoutes()})
	}
	for _, d := range deliveries {
		running, found := r.host.Pool().Get(d.to.chain)
		if !found || d.to.node != "" && r.chains.nodes[d.to] == nil {
			return fmt.Errorf("the message is routed to %q, which is in none of the files given", d.to)
		}
		var options []types.RuleContextOption
		if d.to.node != "" {
			options = append(options, types.WithStartNode(d.to.node))
		}
		running.OnMsg(d.message, options...)
	}
	return nil
}

func (r *run) stop() {
	if !r.stopped {
		r.host.DropOpenWindows()
		_ = r.host.Stop() // the transcript has ended, and expects nothing of it
	}
}
