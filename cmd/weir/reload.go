package main

import (
	"io"
	"os"
	"os/signal"
	"sync"
	"syscall"

	"github.com/weirsql/weir/host"
)

// catchHangups keeps SIGHUP from killing the process. Signals that come together count as one.
func catchHangups() (hangups <-chan os.Signal, release func()) {
	caught := make(chan os.Signal, 1)
	signal.Notify(caught, syscall.SIGHUP)
	return caught, func() { signal.Stop(caught) }
}

// reloadOn reloads at each signal. stop returns once a reload that is under way has ended.
func reloadOn(signals <-chan os.Signal, running *host.Host, stderr io.Writer) (stop func()) {
	var reloader sync.WaitGroup
	stopped := make(chan struct{})
	reloader.Go(func() {
		for {
			select {
			case <-signals:
				reload(running, stderr)
			case <-stopped:
				return
			}
		}
	})
	return func() {
		close(stopped)
		reloader.Wait()
	}
}

func reload(running *host.Host, stderr io.Writer) {
	var reloaded, unchanged, failed int
	for _, file := range running.Reload() {
		for _, finding := range file.Warnings {
			note(stderr, "%s: warning: %s", file.Path, finding.Text)
		}
		for _, err := range file.Errors {
			note(stderr, "not reloaded: %v", err)
		}
		switch {
		case len(file.Errors) > 0:
			failed++
		case file.Changed:
			reloaded++
		default:
			unchanged++
		}
	}
	note(stderr, "SIGHUP: %d reloaded, %d unchanged, %d failed", reloaded, unchanged, failed)
}
