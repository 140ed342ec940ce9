package streaminto

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/rulego/rulego/api/types"
	rulemaps "github.com/rulego/rulego/utils/maps"
	rulereflect "github.com/rulego/rulego/utils/reflect"

	"github.com/weirsql/weir/components/internal/naming"
	"github.com/weirsql/weir/internal/connect"
	"github.com/weirsql/weir/internal/hostpath"
	"github.com/weirsql/weir/internal/redisclient"
)

// config is the node's configuration. The form in RuleGo's editor is built from the tags.
type config struct {
	URL          string   `json:"url" label:"URL" desc:"One Redis server, such as redis://:password@127.0.0.1:6379/0, or rediss:// for TLS"`
	URLs         []string `json:"urls" label:"Cluster URLs" desc:"In place of the URL: one or more servers of a Redis cluster"`
	Stream       string   `json:"stream" label:"Stream" required:"true" desc:"The stream's key, or a template such as {${metadata.plant}}:alerts"`
	MaxLen       int64    `json:"maxLen" label:"Most entries" desc:"The stream keeps only this many of its newest entries. 0 keeps all"`
	Fields       string   `json:"fields" label:"Field names" desc:"typed: as in real:mean. plain: the column's name alone" component:"{\"type\":\"select\",\"options\":[{\"label\":\"typed\",\"value\":\"typed\"},{\"label\":\"plain\",\"value\":\"plain\"}]}"`
	Timeout      string   `json:"timeout" label:"Timeout" desc:"How long one attempt may take before the node tries again"`
	Ordered      bool     `json:"ordered" label:"Ordered" desc:"Writes messages in the order in which they entered the chain"`
	OrderTimeout string   `json:"orderTimeout" label:"Order timeout" desc:"How long a message waits for an earlier one, such as 1s"`
	CAFile       string   `json:"caFile" label:"CA file" desc:"The authority that signed the server's certificate, if the system does not know it"`
	CertFile     string   `json:"certFile" label:"Certificate file" desc:"For a server that demands a certificate of its clients"`
	CertKeyFile  string   `json:"certKeyFile" label:"Key file" desc:"That certificate's private key"`
}

const (
	typedFields = "typed"
	plainFields = "plain"
)

func defaults() config {
	return config{Fields: typedFields, Timeout: "5s", Ordered: true, OrderTimeout: "1s"}
}

func (n *node) Def() types.ComponentForm {
	return types.ComponentForm{
		Label: "Stream into Redis", Category: "stream", RelationTypes: &[]string{types.Success, types.Failure},
		Desc:   "Writes each row as one entry of a Redis stream, and waits while Redis is down. Success has the entries' ids and count, and Failure the input that cannot be written.",
		Fields: rulereflect.GetFields(reflect.StructField{Type: reflect.TypeFor[config]()}, reflect.ValueOf(defaults())),
	}
}

func (n *node) configure(configuration types.Configuration) (err error) {
	server, others := splitURLs(configuration)
	c := defaults()
	if err := rulemaps.Map2Struct(others, &c); err != nil {
		return err
	}
	switch {
	case c.Stream == "":
		return errors.New("stream is required")
	case c.MaxLen < 0:
		return errors.New("maxLen cannot be negative")
	case c.Fields != "" && c.Fields != typedFields && c.Fields != plainFields:
		return fmt.Errorf("fields is %q, and must be %s or %s", c.Fields, typedFields, plainFields)
	}
	n.stream, n.maxLen, n.typed, n.ordered = c.Stream, c.MaxLen, c.Fields != plainFields, c.Ordered
	if strings.Contains(c.Stream, "${") {
		n.template, err = naming.ParseTemplate("stream", c.Stream)
		if err != nil {
			return err
		}
	}
	n.timeout, err = positiveDuration("timeout", c.Timeout, defaults().Timeout)
	if err != nil {
		return err
	}
	n.orderTimeout, err = positiveDuration("orderTimeout", c.OrderTimeout, defaults().OrderTimeout)
	if err != nil {
		return err
	}
	server.TLS, server.Resolve = connect.TLSFiles{CAFile: c.CAFile, CertFile: c.CertFile, CertKeyFile: c.CertKeyFile}, hostpath.Resolver(n.place.Config.Properties)
	server.Connections, server.Timeout = 2, n.timeout
	n.client, err = redisclient.New(server)
	return err
}

// splitURLs keeps the URLs from the decoder, whose errors quote values.
func splitURLs(configuration types.Configuration) (server redisclient.Config, others types.Configuration) {
	others = types.Configuration{}
	for key, value := range configuration {
		switch strings.ToLower(key) {
		case "url":
			server.URL = value
		case "urls":
			server.URLs = value
		default:
			others[key] = value
		}
	}
	return server, others
}

func positiveDuration(key, text, fallback string) (time.Duration, error) {
	duration, err := time.ParseDuration(cmp.Or(text, fallback))
	if err != nil || duration <= 0 {
		return 0, fmt.Errorf("%s is %q, and must be a positive duration such as %s", key, text, fallback)
	}
	return duration, nil
}
