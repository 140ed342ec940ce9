package streamvideo

import (
	"errors"
	"fmt"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir/internal/hostpath"
)

// networkProtocols are all that a stream, and any playlist or redirect in it, may use. None reads a local file.
const networkProtocols = "http,https,httpproxy,tls,tcp,udp,rtp,srtp,rtmp,rtmps,srt,crypto"

var (
	schemes = []string{"rtsp", "rtsps", "rtmp", "rtmps", "http", "https", "srt", "tcp", "udp"}
	anyURL  = regexp.MustCompile(`[a-z]+://\S*`)
	// recordings are the extensions of what a web server sends as fast as it can. ffmpeg must
	// read those at their own speed, or all the frames of a clip or a segment would come in one interval.
	recordings = []string{
		".m3u8", ".mpd", ".mp4", ".m4v", ".mov", ".3gp", ".mkv", ".webm", ".avi", ".mpg", ".mpeg", ".ts", ".flv", ".asf", ".wmv", ".ogv", ".ogg", ".mxf", ".nut", ".gif",
	}

	errCAFile = errors.New("caFile is only for an https or an rtmps url")
)

// address is a camera's URL. Its password, its path and its query may each hold a credential.
type address struct {
	// text is for ffmpeg alone.
	text   string
	parsed *url.URL
	// options are those of ffmpeg's that go with it.
	options []string
}

// parseAddress quotes nothing of the URL in its errors.
func parseAddress(text, caFile string, properties types.Properties) (*address, error) {
	scheme, rest, _ := strings.Cut(text, "://")
	scheme = strings.ToLower(scheme)
	if !slices.Contains(schemes, scheme) {
		return nil, fmt.Errorf("url must be a file's path, or have one of the schemes %s", strings.Join(schemes, ", "))
	}
	a := &address{text: scheme + "://" + rest, options: []string{"-protocol_whitelist", networkProtocols}}
	var err error
	a.parsed, err = url.Parse(a.text)
	// With a / or a ? in a password, the start of that password would pass for a port.
	isCutShort := err == nil && a.parsed.User == nil && a.parsed.Port() != "" && strings.Contains(rest, "@")
	if err != nil || isCutShort || a.parsed.Hostname() == "" || strings.ContainsFunc(rest, unicode.IsSpace) {
		return nil, errors.New("url is not valid; it needs a host, and percent-encoding for a space, an @, and any / ? # or % in a password")
	}
	if caFile != "" && scheme != "https" && scheme != "rtmps" {
		return nil, errCAFile
	}
	switch scheme {
	case "rtsp":
		a.options = append(a.options, "-rtsp_flags", "prefer_tcp") // a lost UDP packet smears the picture
	case "https", "rtmps":
		a.options = append(a.options, "-tls_verify", "1")
	}
	if caFile != "" {
		resolved, err := hostpath.Resolver(properties)(caFile)
		if err != nil {
			return nil, fmt.Errorf("caFile: %w", err)
		}
		a.options = append(a.options, "-ca_file", resolved)
	}
	if strings.HasPrefix(scheme, "http") && slices.Contains(recordings, strings.ToLower(path.Ext(a.parsed.Path))) {
		a.options = append(a.options, "-re")
	}
	return a, nil
}

// String is the part that can be shown.
func (a *address) String() string { return a.parsed.Scheme + "://" + a.parsed.Host }

// hide takes out of a line every URL, and the parts of this one that a server may have quoted.
func (a *address) hide(line string) string {
	// Shorter parts of a path or a query are words such as "live", and no keys.
	const shortestKey = 6
	line = anyURL.ReplaceAllString(line, "URL")
	password, _ := a.parsed.User.Password()
	if password != "" {
		line = strings.ReplaceAll(line, password, "xxxxx")
	}
	written := strings.TrimPrefix(a.text, a.parsed.Scheme)
	for part := range strings.FieldsFuncSeq(written, func(r rune) bool { return strings.ContainsRune(":@/?&=;", r) }) {
		if len(part) >= shortestKey && part != a.parsed.Hostname() {
			line = strings.ReplaceAll(line, part, "xxxxx")
		}
	}
	return line
}
