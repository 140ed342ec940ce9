package main

import (
	"context"
	"errors"
	"io"
	"sync"
	"time"
)

// readerPatience is well short of what a flush waits for a sink before it gives up on order.
const readerPatience = time.Second

var errNotRead = errors.New("standard output is not being read")

// printer writes the results of running chains in turn. A slow reader slows the chains.
type printer struct {
	out    io.Writer
	failed func()
	// flushing is closed at the end of input.
	flushing chan struct{}

	mutex sync.Mutex
	// last is closed once all that was given so far has been written.
	last    chan struct{}
	written int64
	err     error
}

func newPrinter(out io.Writer, failed func()) *printer {
	p := &printer{out: out, failed: failed, flushing: make(chan struct{}), last: make(chan struct{})}
	close(p.last)
	return p
}

// print returns once the lines are written, since any result may be the last for a while.
// During the last flush it leaves them in line for a reader that pauses, such as a pager.
func (p *printer) print(lines []byte) {
	done := make(chan struct{})
	p.mutex.Lock()
	before := p.last
	p.last = done
	p.mutex.Unlock()
	go func() {
		defer close(done)
		<-before
		p.write(lines)
	}()
	select {
	case <-done:
	case <-p.flushing:
		select {
		case <-done:
		case <-time.After(readerPatience):
		}
	}
}

func (p *printer) write(lines []byte) {
	if _, _, err := p.progress(); err != nil {
		return
	}
	_, err := p.out.Write(lines)
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.written, p.err = p.written+1, err
	if err != nil {
		p.failed()
	}
}

func (p *printer) progress() (last <-chan struct{}, written int64, err error) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return p.last, p.written, p.err
}

func (p *printer) startLastFlush() { close(p.flushing) }

// finish waits for the reader: for good, or once ctx has ended, for as long as it reads.
func (p *printer) finish(ctx context.Context) error {
	last, _, _ := p.progress()
	select {
	case <-last:
	case <-ctx.Done():
	}
	for {
		_, before, _ := p.progress()
		select {
		case <-last:
			_, _, err := p.progress()
			return err
		case <-time.After(readerPatience):
			if _, now, _ := p.progress(); now == before {
				return errNotRead
			}
		}
	}
}
