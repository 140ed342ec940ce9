package listen

import (
	"cmp"
	"crypto/sha256"
	"crypto/subtle"
	"crypto/tls"
	"net/http"
	"slices"
	"strings"

	"github.com/weirsql/weir/internal/connect"
)

// Config is the keys of an endpoint or a sink that listens.
type Config struct {
	Server     string   `json:"server" label:"Listen on" desc:"By default 127.0.0.1:10081. Other endpoints and sinks can have their own paths there"`
	AllowHosts []string `json:"allowHosts" label:"Allowed hosts" desc:"The names by which clients call this machine, and the host:port of each web page that may call it"`
	Password   string   `json:"password" label:"Password" desc:"If it is set, clients must send it as a Bearer token, or by Basic authentication"`
}

// Site is a checked Config. Its JSON is the same for two that serve alike.
type Site struct {
	Config
	Files connect.TLSFiles

	resolve connect.Resolver
}

// NewSite checks a configuration, and opens nothing. A certificate among the files turns on TLS.
func NewSite(c Config, files connect.TLSFiles, resolve connect.Resolver) (_ *Site, err error) {
	c.Server, err = Address(cmp.Or(c.Server, DefaultAddress))
	if err != nil {
		return nil, err
	}
	c.AllowHosts = slices.Sorted(slices.Values(c.AllowHosts))
	s := &Site{Config: c, Files: files, resolve: resolve}
	_, err = s.certificate()
	return s, err
}

func (s *Site) certificate() (*tls.Certificate, error) {
	var config tls.Config
	if err := s.Files.Apply(&config, s.resolve); err != nil || len(config.Certificates) == 0 {
		return nil, err
	}
	return &config.Certificates[0], nil
}

// Serve adds a route with the site's settings.
func (s *Site) Serve(method, path string, handler http.Handler) (*Served, error) {
	certificate, err := s.certificate()
	if err != nil {
		return nil, err
	}
	if s.Password != "" {
		handler = requirePassword(s.Password, handler)
	}
	return Serve(Route{Address: s.Server, Method: method, Path: path, Names: s.AllowHosts, Certificate: certificate, Handler: handler})
}

func requirePassword(password string, next http.Handler) http.Handler {
	// Hashes are compared, so that the time does not tell even the length.
	wanted := sha256.Sum256([]byte(password))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, given, _ := r.BasicAuth()
		if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
			given = strings.TrimSpace(token)
		}
		if sum := sha256.Sum256([]byte(given)); subtle.ConstantTimeCompare(sum[:], wanted[:]) == 1 {
			next.ServeHTTP(w, r)
			return
		}
		w.Header().Set("WWW-Authenticate", `Basic realm="weir"`)
		http.Error(w, "send the password as a Bearer token, or by Basic authentication", http.StatusUnauthorized)
	})
}
