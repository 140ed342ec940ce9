package streamvideo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir/internal/hostpath"
	"github.com/weirsql/weir/internal/sleep"
	"github.com/weirsql/weir/sources/internal/source"
)

const fileScheme = "file://"

// containers are the formats that hold their own frames. A playlist is not among them, since
// it would make ffmpeg open files that the host may not allow.
const containers = "mov,matroska,avi,mpegts,mpeg,mpegvideo,flv,asf,ogg,mxf,nut,ivf,dhav,gif,h264,hevc,m4v,mjpeg,mpjpeg,jpeg_pipe,yuv4mpegpipe"

// file plays a video at its own speed, or slower if the chain is slow. It is its own connection.
type file struct {
	sampling
	path *hostpath.Path
	loop bool

	// taken counts the frames of this pass that the chain has had.
	taken int64
	// due is the earliest time for the next frame.
	due     time.Time
	running *process
	// ahead is a frame that has been read, and not yet sent.
	ahead *frame
}

func newFile(c config, s sampling, properties types.Properties) (source.Source, error) {
	if c.CAFile != "" {
		return nil, errCAFile
	}
	name := c.URL
	if strings.HasPrefix(name, fileScheme) {
		address, err := url.Parse(name)
		if err != nil || address.Host != "" {
			return nil, errors.New("url must name a file as file:///folder/name, or by its bare path")
		}
		name = address.Path
	} else if strings.Contains(name, "@") && strings.Contains(name, ":") {
		return nil, errors.New("url seems to hold a password but has no scheme, such as rtsp://; for a file of such a name, start with file://")
	}
	path, err := hostpath.New(name, properties)
	if err != nil {
		return nil, fmt.Errorf("url: %w", err)
	}
	return &file{sampling: s, path: path, loop: c.Loop}, nil
}

func (f *file) Connect(ctx context.Context, _ []string) (source.Conn, error) {
	if err := f.open(ctx); err != nil {
		return nil, fmt.Errorf("%s: %w", f.path, err)
	}
	return f, nil
}

// open starts ffmpeg, and passes over the frames that the chain had from its last run.
func (f *file) open(ctx context.Context) error {
	target, err := f.path.Target()
	if err != nil {
		return err
	}
	info, err := os.Lstat(target)
	if err != nil {
		return errors.Unwrap(err) // without the path, which the caller gives
	}
	if !info.Mode().IsRegular() {
		return errors.New("it is not a regular file")
	}
	running, next, err := f.start(ctx, input{
		url: "file:" + target,
		// Filters that were made anew for another size of picture would count from the start again.
		options: []string{"-protocol_whitelist", "file", "-format_whitelist", containers, "-reinit_filter", "0"},
		// Rounding up gives the picture that is on show at each multiple of the interval.
		filter: fmt.Sprintf("fps=fps=1000/%d:start_time=0:round=up", f.interval.Milliseconds()),
	}, false)
	if err != nil {
		return err
	}
	for passed := int64(0); passed < f.taken && err == nil; passed++ {
		next, err = running.next(ctx)
	}
	switch {
	case err == nil:
		f.running, f.ahead = running, &next
	case errors.Is(err, io.EOF):
		f.running, f.ahead = running, nil
	default:
		running.stop()
		return err
	}
	return nil
}

func (f *file) Read(ctx context.Context, batch *source.Batch) error {
	next, err := f.next(ctx)
	if errors.Is(err, io.EOF) {
		return source.ErrFinished
	}
	if err != nil {
		return fmt.Errorf("%s: %w", f.path, err)
	}
	if err := sleep.Until(ctx, f.due); err != nil {
		return err
	}
	now := time.Now()
	f.due = f.due.Add(f.interval)
	if f.due.Before(now) { // lost time is not made up for
		f.due = now.Add(f.interval)
	}
	m := f.message(next)
	m.Metadata["ts"] = strconv.FormatInt(now.UnixMilli(), 10)
	m.Metadata["offset"] = strconv.FormatInt(f.taken*f.interval.Milliseconds(), 10)
	batch.Add(m)
	return nil
}

// next returns io.EOF at the end of a file that does not loop.
func (f *file) next(ctx context.Context) (frame, error) {
	if f.ahead == nil {
		next, err := f.running.next(ctx)
		if !f.loop || !errors.Is(err, io.EOF) {
			return next, err
		}
		f.running.stop()
		f.taken = 0
		if err := f.open(ctx); err != nil {
			return frame{}, err
		}
	}
	next := *f.ahead
	f.ahead = nil
	return next, nil
}

func (f *file) Commit(_ context.Context, n int) error {
	f.taken += int64(n)
	return nil
}

func (f *file) Close() error {
	f.running.stop()
	return nil
}
