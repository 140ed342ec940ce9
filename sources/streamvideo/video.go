// Package streamvideo registers endpoint/streamVideo, which takes a frame at each
// interval from a video file or a camera. It runs ffmpeg, which must be on the PATH.
//
//	import _ "github.com/weirsql/weir/sources/streamvideo"
package streamvideo

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir/sources/internal/source"
)

// Type is the endpoint's in a chain's DSL.
const Type = "endpoint/streamVideo"

func init() {
	source.Register(source.Kind[config]{
		Type: Type, Label: "Video frames",
		Desc:     "Takes a frame at each interval from a video file or a camera, through ffmpeg.",
		Defaults: defaults,
		Prepare:  prepare,
	})
}

// config is the endpoint's configuration. The form in RuleGo's editor is built from the tags.
type config struct {
	URL       string `json:"url" label:"URL" required:"true" desc:"A camera, such as rtsp://camera/stream, or the path of a video file"`
	Interval  string `json:"interval" label:"Interval" desc:"The time between two frames, such as 500ms. A bare number is milliseconds"`
	Codec     string `json:"codec" label:"Codec" desc:"mjpeg for JPEG images, or png" component:"{\"type\":\"select\",\"options\":[{\"label\":\"mjpeg\",\"value\":\"mjpeg\"},{\"label\":\"png\",\"value\":\"png\"}]}"`
	MaxWidth  int    `json:"maxWidth" label:"Largest width" desc:"A wider picture is scaled down, and keeps its shape"`
	MaxHeight int    `json:"maxHeight" label:"Largest height" desc:"A higher picture is scaled down, and keeps its shape"`
	Loop      bool   `json:"loop" label:"Loop" desc:"Starts a file again after its end"`
	Timeout   string `json:"timeout" label:"Timeout" desc:"ffmpeg is restarted when a frame is this late"`
	CAFile    string `json:"caFile" label:"CA file" desc:"The certificates that an https or an rtmps server is checked against, in place of the system's"`
	Topic     string `json:"topic" label:"Topic" desc:"The messages' type and topic"`
}

func defaults() config {
	return config{Interval: "1s", Codec: "mjpeg", MaxWidth: 1920, MaxHeight: 1080, Timeout: "30s", Topic: "video"}
}

const (
	shortestInterval = 10 * time.Millisecond
	longestInterval  = 24 * time.Hour
	// The range of maxWidth and maxHeight, in pixels.
	shortestSide, longestSide = 16, 8192
)

// codec is a kind of image, in ffmpeg's terms.
type codec struct {
	encoder, pixelFormat, contentType string
}

var codecs = map[string]codec{
	"mjpeg": {"mjpeg", "yuvj420p", "image/jpeg"},
	"png":   {"png", "rgb24", "image/png"},
}

// sampling is what a file and a camera have in common: which frames to take, and what to make of them.
type sampling struct {
	ffmpeg              *program
	interval, timeout   time.Duration
	codec               codec
	maxWidth, maxHeight int
	topic               string
	// note logs an event that can come often.
	note func(name string, cause error)
}

func prepare(c config, host *source.Host) (source.Source, error) {
	if c.URL == "" {
		return nil, errors.New("url is required: a camera's, or the path of a video file")
	}
	s, err := newSampling(c)
	if err != nil {
		return nil, err
	}
	s.note = host.Note
	if !strings.Contains(c.URL, "://") || strings.HasPrefix(c.URL, fileScheme) {
		return newFile(c, s, host.Properties)
	}
	return newCamera(c, s, host.Properties)
}

func newSampling(c config) (s sampling, err error) {
	s = sampling{codec: codecs[c.Codec], maxWidth: c.MaxWidth, maxHeight: c.MaxHeight, topic: c.Topic}
	if s.codec == (codec{}) {
		return s, fmt.Errorf("codec is %q, and must be mjpeg or png", c.Codec)
	}
	if min(c.MaxWidth, c.MaxHeight) < shortestSide || max(c.MaxWidth, c.MaxHeight) > longestSide {
		return s, fmt.Errorf("maxWidth and maxHeight must be between %d and %d", shortestSide, longestSide)
	}
	s.interval, err = source.Duration("interval", withUnit(c.Interval), defaults().Interval)
	if err != nil {
		return s, err
	}
	if s.interval < shortestInterval || s.interval > longestInterval || s.interval%time.Millisecond != 0 {
		return s, fmt.Errorf("interval is %s, and must be whole milliseconds between 10ms and 24h", s.interval)
	}
	s.timeout, err = source.Duration("timeout", c.Timeout, defaults().Timeout)
	if err != nil {
		return s, err
	}
	s.ffmpeg, err = findFFmpeg()
	return s, err
}

// withUnit takes a bare number for milliseconds, as eKuiper does.
func withUnit(interval string) string {
	if _, err := strconv.ParseFloat(interval, 64); err == nil {
		return interval + "ms"
	}
	return interval
}

// message has the frame's image, and its metadata apart from what the caller adds.
func (s *sampling) message(f frame) source.Message {
	m := source.Message{Topic: s.topic, Data: f.image, DataType: types.BINARY, Metadata: map[string]string{"contentType": s.codec.contentType}}
	if f.size > source.MaxMessageBytes {
		m.Rejected = source.TooLarge(f.size)
	}
	return m
}
