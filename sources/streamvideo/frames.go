package streamvideo

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/weirsql/weir/sources/internal/source"
)

// frame is one image from ffmpeg.
type frame struct {
	// image is nil if size is over the limit for a message.
	image []byte
	size  int64
	read  time.Time
}

// readFrame reads a part of ffmpeg's mpjpeg format: a boundary, headers, an empty line and the image.
// It returns io.EOF after the last.
func readFrame(parts *bufio.Reader) (frame, error) {
	size, err := readHeaders(parts)
	if err != nil {
		return frame{}, err
	}
	f := frame{size: size, read: time.Now()}
	if size > source.MaxMessageBytes {
		_, err = io.CopyN(io.Discard, parts, size)
	} else {
		f.image = make([]byte, size)
		_, err = io.ReadFull(parts, f.image)
	}
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return f, err
}

func readHeaders(parts *bufio.Reader) (size int64, err error) {
	for {
		line, err := parts.ReadSlice('\n')
		if err != nil {
			return 0, err
		}
		name, value, _ := strings.Cut(strings.TrimSpace(string(line)), ": ")
		switch {
		case name == "" && size > 0:
			return size, nil
		case strings.EqualFold(name, "Content-length"):
			size, err = strconv.ParseInt(value, 10, 64)
			if err != nil || size <= 0 {
				return 0, fmt.Errorf("a frame has the length %.20q", value)
			}
		}
	}
}
