package translate

import (
	"strings"
	"time"
)

func video(s *stream) reader {
	const shortestInterval, longestSide = 10 * time.Millisecond, 8192
	address := s.props.Required("url")
	if path, isFile := strings.CutPrefix(address, "file://"); isFile || !strings.Contains(address, "://") {
		address = s.resolve("url", path)
	}
	if s.interval < shortestInterval {
		s.props.Notef("interval", "is raised to %s, the shortest between two frames", shortestInterval)
	}
	arguments := s.props.Map("inputArgs")
	for name, value := range arguments {
		if name != "rtsp_transport" || value != "tcp" { // which ours prefers by itself
			s.props.Failf("inputArgs", "cannot be carried over: an option of ffmpeg's can read and write any file, so Weir passes none on")
			break
		}
	}
	s.props.Accept("debugResp", "vformat") // what ffmpeg complains of is always logged
	return reader{endpoint: "endpoint/streamVideo", paces: true, settings: settings{
		"url": address, "interval": max(s.interval, shortestInterval).String(), "codec": s.props.Choice("codec", "mjpeg", "mjpeg", "png"),
		"maxWidth": longestSide, "maxHeight": longestSide,
	}}
}
