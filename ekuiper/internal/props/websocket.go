package props

import (
	"maps"
	"strings"

	"github.com/weirsql/weir/internal/listen"
)

// WebSocket reads the keys that eKuiper's source and sink of that name share, and returns ours.
// Without addr they serve the path, at the listener whose settings are given.
func (r *Reader) WebSocket(path string, listener map[string]any, folder Folder) map[string]any {
	address, scheme := r.String("addr", ""), r.Choice("scheme", "ws", "ws", "wss")
	headers, tls := r.requestHeader(), r.TLS(folder)
	if address == "" {
		if err := listen.CheckPath(path); err != nil {
			r.Failf("path", "cannot be served: %w", err)
		}
		listener["path"] = path
		return listener
	}
	if !strings.HasPrefix(path, "/") {
		r.Failf("path", "must start with /")
	}
	settings := map[string]any{"url": scheme + "://" + address + path}
	if len(headers) > 0 {
		settings["headers"] = headers
	}
	if scheme == "wss" {
		maps.Copy(settings, tls)
	}
	return settings
}

// requestHeader joins the values of each header, which HTTP holds to be the same.
func (r *Reader) requestHeader() map[string]string {
	headers, lists := map[string]string{}, r.Object("requestHeader")
	for name := range r.Map("requestHeader") {
		separator := ", "
		if strings.EqualFold(name, "Cookie") {
			separator = "; "
		}
		headers[name] = strings.Join(lists.Strings(name), separator)
	}
	return headers
}

// Listener returns the settings of an endpoint or a sink on the listener that all rules share.
func Listener(address string, allowHosts []string) map[string]any {
	settings := map[string]any{"server": address}
	if len(allowHosts) > 0 {
		settings["allowHosts"] = allowHosts
	}
	return settings
}
