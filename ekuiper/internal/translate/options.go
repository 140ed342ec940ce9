package translate

import (
	"time"

	"github.com/weirsql/weir/ekuiper/internal/props"
)

// options are those of a rule that change what it gives.
type options struct {
	isEventTime, sendNilField, sendMetaToSink, sendError, sendsSlidingTwice bool
	lateTolerance                                                           time.Duration
}

func (b *builder) readOptions() error {
	p := props.New(b.rule.Options)
	b.options = options{
		isEventTime:       p.Bool("isEventTime", false),
		lateTolerance:     p.Duration("lateTolerance", time.Second),
		sendNilField:      p.Bool("sendNilField", false),
		sendMetaToSink:    p.Bool("sendMetaToSink", false),
		sendError:         p.Bool("sendError", false),
		sendsSlidingTwice: readStrategy(p.Object("planOptimizeStrategy")),
	}
	if b.options.lateTolerance < 0 {
		p.Failf("lateTolerance", "cannot be negative")
	}
	b.chain.RuleChain.DebugMode = p.Bool("debug", false)
	if p.String("logFilename", "") != "" {
		p.Notef("logFilename", "has no effect: Weir has one log, whose lines name their rule")
	}
	acceptNeedless(p)

	cron, duration, ranges := p.String("cron", ""), p.String("duration", ""), p.List("cronDatetimeRange")
	b.HasSchedule = duration != "" || len(ranges) > 0
	if cron != "" && duration == "" {
		p.Notef("cron", "has no effect without a duration, as in eKuiper")
	}
	isTriggered := b.rule.Triggered == nil || *b.rule.Triggered
	b.IsDisabled = !b.place.IsManaged && !b.isTest && (b.HasSchedule || !isTriggered)
	b.chain.RuleChain.Disabled = b.IsDisabled
	return b.finish("options", p)
}

// readStrategy returns the one choice that changes a rule's results. The others choose among eKuiper's ways to compute the same.
func readStrategy(p *props.Reader) (sendsSlidingTwice bool) {
	p.Accept("enableIncrementalWindow", "enableAliasPushdown", "disableAliasRefCal", "optimizeControl")
	window := p.Object("windowOption")
	window.Accept("windowVersion")
	return window.Bool("enableSendSlidingWindowTwice", false)
}

// acceptNeedless checks the options that Weir has no use for: it always logs its state, drops nothing, and never gives up on a fault.
func acceptNeedless(p *props.Reader) {
	if qos := p.Int("qos", 0); qos < 0 || qos > 2 {
		p.Failf("qos", "must be 0, 1 or 2")
	}
	for _, key := range []string{"concurrency", "bufferLength"} {
		if p.Int(key, 0) < 0 {
			p.Failf(key, "cannot be negative")
		}
	}
	for _, key := range []string{"checkpointInterval", "forceExitTimeout"} {
		p.Duration(key, 0)
	}
	for _, key := range []string{"disableBufferFullDiscard", "enableSaveStateBeforeStop", "notifySub"} {
		p.Bool(key, false)
	}
	p.Map("restartStrategy")
	p.Map("experiment")
}
