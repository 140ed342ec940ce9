// Package streamhttppull registers endpoint/streamHttpPull, which fetches a URL at intervals.
//
//	import _ "github.com/weirsql/weir/sources/streamhttppull"
package streamhttppull

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/weirsql/weir/internal/hostpath"
	"github.com/weirsql/weir/internal/webclient"
	"github.com/weirsql/weir/sources/internal/source"
)

// Type is the endpoint's in a chain's DSL.
const Type = "endpoint/streamHttpPull"

func init() {
	source.Register(source.Kind[config]{
		Type: Type, Label: "HTTP pull source", Desc: "Fetches a URL at intervals, and sends each answer to the chain.",
		Defaults: defaults, Prepare: prepare,
	})
}

// config is the endpoint's configuration. The form in RuleGo's editor is built from the tags.
type config struct {
	webclient.Config `json:",squash"` //nolint:staticcheck // the option of RuleGo's decoder
	Interval         string           `json:"interval" label:"Interval" desc:"From the start of one request to that of the next. 0 fetches once"`
	Timeout          string           `json:"timeout" label:"Timeout" desc:"For the whole answer, and any login before it"`
	Incremental      bool             `json:"incremental" label:"Only changes" desc:"Passes over an answer that is the same as the one before"`
	States           map[string]any   `json:"states" label:"States" desc:"Values for the templates, such as a cursor. A field of the same name in an answer replaces each"`
	MaxBytes         int64            `json:"maxBytes" label:"Most bytes" desc:"A larger body is refused. At most 16 MiB"`
}

func defaults() config {
	return config{Interval: "10s", Timeout: "5s", MaxBytes: source.MaxMessageBytes}
}

// The names under which the templates find the start of this request, and of the last that succeeded, in Unix milliseconds.
const (
	pullTime     = "PullTime"
	lastPullTime = "LastPullTime"
)

func prepare(c config, host *source.Host) (_ source.Source, err error) {
	p := &poller{host: host, isIncremental: c.Incremental}
	p.interval, err = time.ParseDuration(cmp.Or(c.Interval, defaults().Interval))
	if err != nil || p.interval < 0 {
		return nil, fmt.Errorf("interval is %.20q, and must be a duration such as 10s, or 0 to fetch once", c.Interval)
	}
	p.timeout, err = source.Duration("timeout", c.Timeout, defaults().Timeout)
	if err != nil {
		return nil, err
	}
	if c.MaxBytes < 1 || c.MaxBytes > source.MaxMessageBytes {
		return nil, fmt.Errorf("maxBytes is %d, and must be from 1 to %d", c.MaxBytes, source.MaxMessageBytes)
	}
	states, err := json.Marshal(c.States)
	if err != nil || json.Unmarshal(states, &p.firstStates) != nil {
		return nil, errors.New("states must be JSON values")
	}
	p.keepsTime = strings.Contains(fmt.Sprint(c.URL, c.Headers, c.Body), lastPullTime)
	// The query string may hold a key that is changed now and then, which is no reason to start again.
	page, _, _ := strings.Cut(c.URL, "?")
	p.about = fmt.Sprintf("the page and first states %.8x", sha256.Sum256(append(states, page...)))
	p.client, err = webclient.New(c.Config, c.MaxBytes, hostpath.Resolver(host.Properties))
	return p, err
}
