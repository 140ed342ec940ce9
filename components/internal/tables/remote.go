package tables

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/rulego/rulego/api/types"
	rulemaps "github.com/rulego/rulego/utils/maps"

	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/hostpath"
	"github.com/weirsql/weir/internal/keys"
	"github.com/weirsql/weir/internal/remote"
)

// remoteSources each have a package of their name, which a program may not have linked.
var remoteSources = []string{"redis", "rest", "sql"}

// remoteConfig is what every entry with one of those sources has.
type remoteConfig struct {
	Name          string `json:"name"`
	Source        string `json:"source"`
	Timeout       string `json:"timeout"`
	MaxBytes      int64  `json:"maxBytes"`
	CacheTTL      string `json:"cacheTtl"`
	CacheBytes    int64  `json:"cacheBytes"`
	RefetchMisses bool   `json:"refetchMisses"`
}

func (s *Set) declareRemote(name, sourceName string, values map[string]any, properties types.Properties) error {
	kind, isLinked := remote.Kinds[sourceName]
	if cause := remote.LeftOut[sourceName]; !isLinked && cause != nil {
		return cause
	}
	if !isLinked {
		return fmt.Errorf(`the source %[1]q is not part of this program; add import _ "github.com/weirsql/weir/tables/%[1]s"`, sourceName)
	}
	var c remoteConfig
	if err := rulemaps.Map2Struct(values, &c); err != nil {
		return err
	}
	settings, err := c.settings()
	if err != nil {
		return err
	}
	source, err := kind.New(&remote.Entry{
		Values: values, Resolve: hostpath.Resolver(properties), Timeout: settings.Timeout, MaxBytes: cmp.Or(c.MaxBytes, engine.MaxMessageBytes),
		Warn: func(text string) { s.warnOf(name, text) },
	})
	if err != nil {
		return err
	}
	for _, warning := range keys.Unknown(values, slices.Concat(keys.Of[remoteConfig](), kind.Keys)) {
		s.warnOf(name, warning)
	}
	if c.CacheBytes != 0 && settings.CacheTTL == 0 {
		s.warnOf(name, "cacheBytes is ignored, because there is no cacheTtl")
	}
	s.remote[name] = remote.NewTable(source, settings)
	s.Options = append(s.Options, engine.WithRemoteTable(name, source.Key()))
	s.Outlines = append(s.Outlines, Outline{Name: name, Remote: true, RemoteKey: source.Key()})
	if settings.CacheTTL > 0 {
		s.cacheBytes += settings.CacheBytes
	}
	return nil
}

func (c *remoteConfig) settings() (s remote.Settings, err error) {
	s.Timeout, err = keys.Duration("timeout", c.Timeout, "2s")
	if err != nil {
		return s, err
	}
	s.CacheTTL, err = time.ParseDuration(cmp.Or(c.CacheTTL, "0"))
	if err != nil || s.CacheTTL < 0 {
		return s, fmt.Errorf("cacheTtl is %q, and must be a duration such as 30s", c.CacheTTL)
	}
	s.CacheBytes, s.RefetchMisses = cmp.Or(c.CacheBytes, 4<<20), c.RefetchMisses
	if c.CacheBytes < 0 || c.MaxBytes < 0 {
		return s, errors.New("maxBytes and cacheBytes cannot be negative")
	}
	return s, nil
}

// LooksUp reports whether the query joins a remote table.
func (s *Set) LooksUp() bool { return len(s.remote) > 0 }

// Fetch is the fetch of [engine.Query.LookUp]. It is safe for concurrent use, even after Stop.
func (s *Set) Fetch(lookup *engine.Lookup, keys []string) []engine.Answer {
	return s.remote[lookup.Table()].Answer(lookup, keys)
}
