package streamvideo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"time"

	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir/internal/sleep"
	"github.com/weirsql/weir/sources/internal/source"
)

// camera samples a live stream by the clock, and skips the frames that a slow chain has no time for. It is its own connection.
type camera struct {
	sampling
	address *address

	running *process
	// ahead is a frame that has been read, and not yet sent.
	ahead *frame
	// last is when the latest frame was read.
	last time.Time
}

func newCamera(c config, s sampling, properties types.Properties) (source.Source, error) {
	if c.Loop {
		return nil, errors.New("loop is only for a file; a URL is opened again whenever it ends")
	}
	a, err := parseAddress(c.URL, c.CAFile, properties)
	if err != nil {
		return nil, err
	}
	return &camera{sampling: s, address: a}, nil
}

func (c *camera) Connect(ctx context.Context, _ []string) (source.Conn, error) {
	if err := c.open(ctx); err != nil {
		return nil, fmt.Errorf("%s: %w", c.address, err)
	}
	return c, nil
}

// open starts ffmpeg, but not within an interval of the last frame, since it gives its first at once.
func (c *camera) open(ctx context.Context) error {
	if err := sleep.Until(ctx, c.last.Add(c.interval)); err != nil {
		return err
	}
	// The filter passes the first frame in each interval of the clock, whose number it keeps in variable 0.
	// The stream's own times would not do: Motion JPEG has none, and ffmpeg takes it for 25 frames a second.
	filter := fmt.Sprintf("select='st(1,floor(time(0)/%g));if(eq(ld(0),ld(1)),0,st(0,ld(1));1)'", c.interval.Seconds())
	running, first, err := c.start(ctx, input{url: c.address.text, options: c.address.options, filter: filter, hide: c.address.hide}, true)
	if err != nil {
		return err
	}
	c.running, c.ahead = running, &first
	return nil
}

func (c *camera) Read(ctx context.Context, batch *source.Batch) error {
	next, err := c.next(ctx)
	if err != nil {
		return fmt.Errorf("%s: %w", c.address, err)
	}
	c.last = next.read
	m := c.message(next)
	m.Metadata["ts"] = strconv.FormatInt(next.read.UnixMilli(), 10)
	batch.Add(m)
	return nil
}

// next opens the URL again where it ends in good order, as a snapshot does after each frame.
func (c *camera) next(ctx context.Context) (frame, error) {
	if c.ahead == nil {
		next, err := c.running.next(ctx)
		if !errors.Is(err, io.EOF) {
			return next, err
		}
		c.running.stop()
		if err := c.open(ctx); err != nil {
			return frame{}, err
		}
	}
	next := *c.ahead
	c.ahead = nil
	return next, nil
}

func (*camera) Commit(context.Context, int) error { return nil }

func (c *camera) Close() error {
	c.running.stop()
	return nil
}
