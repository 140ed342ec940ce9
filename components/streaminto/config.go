package streaminto

import (
	"errors"
	"fmt"
	"strings"

	"github.com/weirsql/weir/components/internal/naming"
	"github.com/weirsql/weir/internal/connect"
	"github.com/weirsql/weir/internal/redissink"
	"github.com/weirsql/weir/internal/sink"
)

// config is the node's configuration. The form in RuleGo's editor is built from the tags.
type config struct {
	URL              string           `json:"url" label:"URL" desc:"One Redis server, such as redis://:password@127.0.0.1:6379/0, or rediss:// for TLS" component:"{\"requiredUnless\":\"urls\"}"`
	URLs             []string         `json:"urls" label:"Cluster URLs" desc:"In place of the URL: one or more servers of a Redis cluster"`
	Stream           string           `json:"stream" label:"Stream" required:"true" desc:"The stream's key, or a template such as {${metadata.plant}}:alerts"`
	MaxLen           int64            `json:"maxLen" label:"Most entries" desc:"The stream keeps only this many of its newest entries. 0 keeps all"`
	Fields           string           `json:"fields" label:"Field names" desc:"typed: as in real:mean. plain: the column's name alone" component:"{\"type\":\"select\",\"options\":[{\"label\":\"typed\",\"value\":\"typed\"},{\"label\":\"plain\",\"value\":\"plain\"}]}"`
	connect.TLSFiles `json:",squash"` //nolint:staticcheck // the option of RuleGo's decoder
}

const (
	typedFields = "typed"
	plainFields = "plain"
)

// mostReceipts is how many the script keeps for a stream. A batch that is sent again must find all of its own.
const mostReceipts = 10_000

func prepare(c config, host sink.Host) (_ sink.Writer, err error) {
	switch {
	case c.Stream == "":
		return nil, errors.New("stream is required")
	case c.MaxLen < 0:
		return nil, errors.New("maxLen cannot be negative")
	case c.Fields != typedFields && c.Fields != plainFields:
		return nil, fmt.Errorf("fields is %q, and must be %s or %s", c.Fields, typedFields, plainFields)
	case host.BatchSize > mostReceipts:
		return nil, fmt.Errorf("batchSize is %d, and can be at most %d", host.BatchSize, mostReceipts)
	}
	w := &writer{place: host.Place, stream: c.Stream, maxLen: c.MaxLen, typed: c.Fields == typedFields}
	if strings.Contains(c.Stream, "${") {
		w.template, err = naming.ParseTemplate("stream", c.Stream)
		if err != nil {
			return nil, err
		}
	}
	w.client, err = redissink.Server{TLSFiles: c.TLSFiles}.Client(host)
	return w, err
}
