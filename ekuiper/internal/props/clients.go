package props

import (
	"cmp"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// ContentTypes has that of each bodyType, but for those that have no body or a multipart form.
var ContentTypes = map[string]string{
	"json": "application/json", "text": "text/plain", "html": "text/html", "xml": "application/xml", "javascript": "application/javascript",
	"form": "application/x-www-form-urlencoded;param=value", "binary": "application/octet-stream",
}

// IsMQTTOverTLS reports whether a broker's URL asks for TLS. eKuiper passes over the TLS keys for any other.
func IsMQTTOverTLS(server string) bool {
	scheme, _, _ := strings.Cut(server, "://")
	return slices.Contains([]string{"ssl", "tls", "mqtts", "mqtt+ssl", "tcps", "wss"}, strings.ToLower(scheme))
}

// RedisURL returns that of a database on a server.
func RedisURL(address, user, password string, database int) string {
	server := url.URL{Scheme: "redis", Host: address, Path: "/" + strconv.Itoa(database)}
	if password != "" {
		server.User = url.UserPassword(user, password)
	}
	return server.String()
}

// Redis reads the login, and returns the URL of a database on a server.
func (r *Reader) Redis(address string, database int) string {
	const databases = 16
	if database < 0 || database >= databases {
		r.Failf("db", "should be in range 0-15")
	}
	return RedisURL(address, r.String("username", ""), r.String("password", ""), database)
}

// Kafka reads the keys by which a source or a sink reaches its brokers, and returns ours.
func (r *Reader) Kafka(folder Folder) map[string]any {
	settings := map[string]any{"server": r.Required("brokers")}
	user, password := r.String("saslUserName", ""), cmp.Or(r.String("password", ""), r.String("saslPassword", ""))
	if kind := r.Choice("saslAuthType", "none", "none", "plain", "scram"); kind != "none" {
		settings["mechanism"] = map[string]string{"plain": "PLAIN", "scram": "SCRAM-SHA-512"}[kind]
		settings["username"], settings["password"] = user, password
	}
	if tls := r.TLS(folder); tls != nil {
		settings["tls"] = true
		maps.Copy(settings, tls)
	}
	return settings
}
