package streaminto

import (
	"errors"
	"fmt"
	"strings"

	"github.com/weirsql/weir/components/internal/naming"
	"github.com/weirsql/weir/internal/connect"
	"github.com/weirsql/weir/internal/hostpath"
	"github.com/weirsql/weir/internal/redisclient"
	"github.com/weirsql/weir/internal/sink"
)

// config is the node's configuration. The form in RuleGo's editor is built from the tags.
type config struct {
	URL         string   `json:"url" label:"URL" desc:"One Redis server, such as redis://:password@127.0.0.1:6379/0, or rediss:// for TLS" component:"{\"requiredUnless\":\"urls\"}"`
	URLs        []string `json:"urls" label:"Cluster URLs" desc:"In place of the URL: one or more servers of a Redis cluster"`
	Stream      string   `json:"stream" label:"Stream" required:"true" desc:"The stream's key, or a template such as {${metadata.plant}}:alerts"`
	MaxLen      int64    `json:"maxLen" label:"Most entries" desc:"The stream keeps only this many of its newest entries. 0 keeps all"`
	Fields      string   `json:"fields" label:"Field names" desc:"typed: as in real:mean. plain: the column's name alone" component:"{\"type\":\"select\",\"options\":[{\"label\":\"typed\",\"value\":\"typed\"},{\"label\":\"plain\",\"value\":\"plain\"}]}"`
	CAFile      string   `json:"caFile" label:"CA file" desc:"The authority that signed the server's certificate, if the system does not know it"`
	CertFile    string   `json:"certFile" label:"Certificate file" desc:"For a server that demands a certificate of its clients"`
	CertKeyFile string   `json:"certKeyFile" label:"Key file" desc:"That certificate's private key"`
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
	w.client, err = redisclient.New(redisclient.Config{
		URL: host.Secrets["url"], URLs: host.Secrets["urls"], Connections: 2, Timeout: host.Timeout,
		TLS:     connect.TLSFiles{CAFile: c.CAFile, CertFile: c.CertFile, CertKeyFile: c.CertKeyFile},
		Resolve: hostpath.Resolver(host.Config.Properties),
	})
	return w, err
}
