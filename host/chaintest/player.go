// Package chaintest plays rule chains against transcripts, which say what goes in and what must come out.
// The chains run in a real host on a virtual clock. Whatever would reach a server or write a file has a stand-in.
// docs/testing.md gives the lines of a transcript.
package chaintest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/weirsql/weir/host"
	"github.com/weirsql/weir/host/variables"
)

const defaultPatience = 30 * time.Second

// ErrStuck is the error of a line that took too much real time. Its chains cannot be stopped, so the program should exit.
var ErrStuck = errors.New("the chains are still at work")

// Player plays transcripts, one at a time, each against a fresh start of the same chains.
type Player struct {
	// Chains are as [host.Load] gives them. They are not changed.
	Chains      []*host.Chain
	Environment variables.Environment
	// Patience is the real time that one line may take. By default it is 30 seconds.
	Patience time.Duration
}

// PlayFile reads a transcript and plays it.
func (p *Player) PlayFile(ctx context.Context, path string) (*Report, error) {
	transcript, err := Load(path)
	if err != nil {
		return nil, err
	}
	return p.Play(ctx, transcript)
}

// Play reports how the chains differ from the transcript. An error means that they could not be compared.
func (p *Player) Play(ctx context.Context, transcript *Transcript) (*Report, error) {
	chains, err := prepare(p.Chains, p.Environment, transcript)
	if err != nil {
		return nil, err
	}
	if err := chains.checkNames(transcript); err != nil {
		return nil, err
	}
	var (
		report *Report
		line   atomic.Int64
	)
	ended := onVirtualClock(func() (err error) {
		report, err = play(chains, transcript, &line)
		return err
	})
	if err := p.await(ctx, ended, transcript, &line); err != nil {
		return nil, err
	}
	return report, nil
}

// await watches the line that is being played. The virtual clock stands still while a node is at work,
// so RuleGo's own limit on the time of a script never ends one.
func (p *Player) await(ctx context.Context, ended <-chan error, transcript *Transcript, line *atomic.Int64) error {
	const looks = 10
	patience := cmp.Or(p.Patience, defaultPatience)
	ticker := time.NewTicker(patience / looks)
	defer ticker.Stop()
	seen, since := line.Load(), time.Now()
	for {
		select {
		case err := <-ended:
			return err
		case <-ctx.Done():
			return fmt.Errorf("%s: interrupted", transcript.Path)
		case <-ticker.C:
		}
		if now := line.Load(); now != seen {
			seen, since = now, time.Now()
		} else if time.Since(since) >= patience {
			return transcript.errorAt(int(now), fmt.Errorf("%w after %v of real time; look for a script or a loop that never ends, or shorten the wait", ErrStuck, patience))
		}
	}
}
