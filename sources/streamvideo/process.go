package streamvideo

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"time"
)

// process is one run of ffmpeg.
type process struct {
	// frames is closed once ffmpeg has ended. Then err is io.EOF if it came to the end of its input.
	frames chan frame
	err    error
	// patience is the longest wait for a frame.
	patience time.Duration
	kill     context.CancelFunc
}

// start runs ffmpeg, and returns once it has given its first frame.
// While a frame waits to be taken, a live input replaces it with each newer one, and any other is held up.
func (s *sampling) start(ctx context.Context, in input, isLive bool) (*process, frame, error) {
	if err := s.ffmpeg.learnOptions(ctx); err != nil {
		return nil, frame{}, err
	}
	ctx, kill := context.WithCancel(ctx)
	p := &process{frames: make(chan frame, 1), patience: s.timeout, kill: kill}
	go func() {
		defer close(p.frames)
		p.err = s.run(ctx, in, func(f frame) { p.offer(ctx, f, isLive) })
	}()
	first, err := p.next(ctx)
	if errors.Is(err, io.EOF) {
		err = errors.New("ffmpeg found no frame in the video")
	}
	if err != nil {
		p.stop()
		return nil, frame{}, err
	}
	p.patience += s.interval
	return p, first, nil
}

// run returns why ffmpeg has ended.
func (s *sampling) run(ctx context.Context, in input, yield func(frame)) error {
	// Linux takes the thread that started a child for its parent, so that thread must outlast ffmpeg.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()

	said := &complaints{hide: in.hide}
	command := s.ffmpeg.command(ctx, s.arguments(in)...)
	command.Stderr = said
	command.WaitDelay = time.Second
	tieToParent(command)
	output, err := command.StdoutPipe()
	if err != nil {
		return err
	}
	if err := command.Start(); err != nil {
		return err
	}
	// If ffmpeg is a script, its child outlives the kill and keeps the pipe open.
	defer context.AfterFunc(ctx, func() { _ = output.Close() })()

	readErr := readFrames(output, yield)
	if !errors.Is(readErr, io.EOF) && !errors.Is(readErr, io.ErrUnexpectedEOF) {
		_ = command.Process.Kill() // it may have ended
		_ = command.Wait()
		return fmt.Errorf("reading from ffmpeg: %w", readErr)
	}
	if err := command.Wait(); err != nil {
		return fmt.Errorf("ffmpeg has ended: %w%s", err, said)
	}
	if len(said.lines) > 0 { // ffmpeg ends in good order even if a file is cut short
		s.note("damaged videos, of which frames may be missing", fmt.Errorf("ffmpeg says%s", said))
	}
	return readErr
}

func readFrames(output io.Reader, yield func(frame)) error {
	parts := bufio.NewReader(output)
	for {
		f, err := readFrame(parts)
		if err != nil {
			return err
		}
		yield(f)
	}
}

func (p *process) offer(ctx context.Context, f frame, replaces bool) {
	if replaces {
		select {
		case <-p.frames:
		default:
		}
	}
	select {
	case p.frames <- f:
	case <-ctx.Done():
	}
}

// next waits for a frame. It returns io.EOF at the end of the input.
func (p *process) next(ctx context.Context) (frame, error) {
	select {
	case f, isOpen := <-p.frames:
		if !isOpen {
			return frame{}, p.err
		}
		return f, nil
	case <-time.After(p.patience):
		return frame{}, fmt.Errorf("ffmpeg has given no frame for %s", p.patience)
	case <-ctx.Done():
		return frame{}, ctx.Err()
	}
}

// stop returns once ffmpeg is gone. It can be called again.
func (p *process) stop() {
	p.kill()
	for range p.frames {
	}
}
