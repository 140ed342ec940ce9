package streamvideo

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
)

// mostPixels bounds the memory that decoding takes. It leaves room for 8K.
const mostPixels = 8192 * 4352

// program is the installed ffmpeg.
type program struct {
	path string
	// rateOption names the option that keeps ffmpeg from repeating frames. It is empty until the first run.
	rateOption string
}

func findFFmpeg() (*program, error) {
	path, err := exec.LookPath("ffmpeg")
	if err != nil {
		return nil, fmt.Errorf("it needs ffmpeg, which a package of that name installs: %w", err)
	}
	return &program{path: path}, nil
}

// learnOptions asks ffmpeg, since -fps_mode came with version 5.1 and -vsync is deprecated from then on.
func (p *program) learnOptions(ctx context.Context) error {
	if p.rateOption != "" {
		return nil
	}
	help, err := p.command(ctx, "-hide_banner", "-h", "long").Output()
	if err != nil {
		return fmt.Errorf("%s does not run: %w", p.path, err)
	}
	p.rateOption = "-vsync"
	if bytes.Contains(help, []byte("-fps_mode")) {
		p.rateOption = "-fps_mode"
	}
	return nil
}

// inherited are the variables that ffmpeg gets. The others may hold the host's secrets,
// or like FFREPORT make ffmpeg write its URL to a file.
var inherited = []string{"PATH", "LD_LIBRARY_PATH", "SYSTEMROOT", "http_proxy", "no_proxy", "SSL_CERT_FILE", "SSL_CERT_DIR"}

func (p *program) command(ctx context.Context, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, p.path, args...)
	command.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return !slices.Contains(inherited, name)
	})
	return command
}

// input is what ffmpeg is to read.
type input struct {
	// url starts with a scheme, so ffmpeg can take it for neither an option nor another protocol.
	url     string
	options []string
	// filter chooses the frames.
	filter string
	// hide takes credentials out of what ffmpeg says.
	hide func(line string) string
}

func (s *sampling) arguments(in input) []string {
	scale := fmt.Sprintf("scale=w='min(iw,%d)':h='min(ih,%d)':force_original_aspect_ratio=decrease", s.maxWidth, s.maxHeight)
	return slices.Concat(
		[]string{"-nostdin", "-loglevel", "error", "-max_pixels", strconv.Itoa(mostPixels)},
		in.options,
		[]string{"-i", in.url, "-map", "0:v:0", "-vf", in.filter + "," + scale, s.ffmpeg.rateOption, "passthrough"},
		// An encoder with several threads holds back a frame for each.
		[]string{"-c:v", s.codec.encoder, "-pix_fmt", s.codec.pixelFormat, "-q:v", "4", "-threads", "1"},
		// This format puts the length before each image, whatever its codec.
		[]string{"-flush_packets", "1", "-f", "mpjpeg", "pipe:1"},
	)
}
