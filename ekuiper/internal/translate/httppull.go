package translate

import (
	"maps"
	"strings"
	"time"

	"github.com/weirsql/weir/ekuiper/internal/props"
)

func httpPull(s *stream) reader {
	settings := httpRequest(s)
	settings["interval"] = max(s.interval, 0).String()
	if s.props.Bool("incremental", false) {
		settings["incremental"] = true
	}
	if states := s.props.Map("states"); len(states) > 0 {
		settings["states"] = states
	}
	return reader{endpoint: "endpoint/streamHttpPull", settings: settings, givesRows: true, paces: true}
}

func httpTable(s *stream) map[string]any {
	table := httpRequest(s)
	table["source"] = "rest"
	s.props.Accept("interval", "incremental", "states") // a table shares the stream's configuration, and has no use for these
	return table
}

// httpRequest reads the keys that a stream and a lookup table share.
func httpRequest(s *stream) map[string]any {
	p := s.props
	url, method := p.String("url", "http://localhost")+s.dataSource, p.Choice("method", "GET", "GET", "POST", "PUT", "DELETE")
	bodyType := "json"
	if method == "GET" {
		bodyType = "none"
	}
	bodyType = p.Choice("bodyType", bodyType, "none", "json", "text", "html", "xml", "javascript", "form", "binary")
	settings := map[string]any{"url": url, "method": method, "headers": p.HeadersWith(props.ContentTypes[bodyType]), "timeout": httpTimeout(s).String()}
	if body := p.String("body", ""); body != "" && bodyType != "none" {
		settings["body"] = body
	}
	if p.Choice("responseType", "code", "code", "body") == "body" {
		settings["codeField"] = "code"
	}
	if oauth := p.OAuth(); oauth != nil {
		settings["oauth"] = oauth
	}
	maps.Copy(settings, p.TLS(s.place.Data))
	if settings["insecureSkipVerify"] == true && strings.HasPrefix(url, "https:") {
		p.Notef("insecureSkipVerify", "is true, as by eKuiper's default for httppull, so the server's certificate is not checked")
	}
	p.Choice("compression", "", "gzip", "zlib", "flate", "zstd") // the answer's Content-Encoding decides
	// eKuiper reads these with the keys of its rest sink, and a source does nothing with them.
	p.Accept("formData", "fileFieldName", "sendSingle", "debugResp", "format")
	return settings
}

func httpTimeout(s *stream) time.Duration {
	timeout := s.props.Duration("timeout", 5*time.Second)
	if timeout < 0 {
		s.props.Failf("timeout", "cannot be negative")
	}
	if timeout == 0 {
		s.props.Notef("timeout", "is 0, which Weir takes for an hour")
		return time.Hour
	}
	return timeout
}
