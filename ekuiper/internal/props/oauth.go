package props

import (
	"net/http"
	"strconv"
)

// OAuth reads eKuiper's key oauth, and returns the value for ours. It returns nil if that asks for no login.
func (r *Reader) OAuth() map[string]any {
	if len(r.Map("oauth")) == 0 {
		return nil
	}
	oauth := r.Object("oauth")
	if !oauth.Has("access") {
		oauth.Failf("access", "is required")
	}
	access, refresh := oauth.Object("access"), oauth.Object("refresh")
	settings := map[string]any{"access": access.tokenRequest()}
	if seconds, isNumber := number(access.Value("expire")); isNumber {
		settings["expire"] = strconv.FormatFloat(seconds, 'f', -1, 64)
	} else if text := access.String("expire", ""); text != "" {
		settings["expire"] = text
	}
	// The manager's form leaves the URLs empty.
	if renewal := refresh.tokenRequest(); renewal["url"] != "" {
		settings["refresh"] = renewal
	}
	if access.String("url", "") == "" {
		return nil
	}
	return settings
}

func (r *Reader) tokenRequest() map[string]any {
	return map[string]any{"url": r.String("url", ""), "body": r.String("body", ""), "headers": r.HeadersWith("application/json")}
}

// HeadersWith reads the key headers, and adds a Content-Type unless it has one or contentType is empty.
func (r *Reader) HeadersWith(contentType string) map[string]string {
	headers := map[string]string{}
	if contentType != "" {
		headers["Content-Type"] = contentType
	}
	for name, value := range r.StringMap("headers") {
		headers[http.CanonicalHeaderKey(name)] = value
	}
	return headers
}
