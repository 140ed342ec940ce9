// Package streamkafka registers endpoint/streamKafka, which reads Kafka topics in a consumer group.
//
//	import _ "github.com/weirsql/weir/sources/streamkafka"
package streamkafka

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/weirsql/weir/internal/connect"
	"github.com/weirsql/weir/internal/hostpath"
	"github.com/weirsql/weir/sources/internal/source"
)

// Type is the endpoint's in a chain's DSL.
const Type = "endpoint/streamKafka"

func init() {
	source.Register(source.Kind[config]{
		Type: Type, Label: "Kafka source",
		Desc:      "Reads Kafka topics in a consumer group, and commits what the chain has taken.",
		Defaults:  func() config { return config{Server: "127.0.0.1:9092", Start: earliest, Mechanism: mechanismPlain} },
		PathLabel: "Topic", PathDesc: "The name of one topic",
		CheckPath: checkTopic,
		Prepare:   prepare,
	})
}

// config is the endpoint's configuration. The form in RuleGo's editor is built from the tags.
type config struct {
	Server       string `json:"server" label:"Brokers" required:"true" desc:"One or more of the cluster's brokers, as host:port, parted by commas"`
	GroupID      string `json:"groupId" label:"Consumer group" required:"true" desc:"Kafka keeps the position under this name. Endpoints with the same one share the partitions"`
	Start        string `json:"start" label:"Start" desc:"Where to begin in a partition for which the group has no position" component:"{\"type\":\"select\",\"options\":[{\"label\":\"earliest\",\"value\":\"earliest\"},{\"label\":\"latest\",\"value\":\"latest\"}]}"`
	FullMetadata bool   `json:"fullMetadata" label:"Full metadata" desc:"Adds each record's offset, timestamp and headers to its topic, partition and key"`
	Username     string `json:"username" label:"Username" desc:"Turns SASL on"`
	Password     string `json:"password" label:"Password"`
	Mechanism    string `json:"mechanism" label:"SASL mechanism" component:"{\"type\":\"select\",\"options\":[{\"label\":\"PLAIN\",\"value\":\"PLAIN\"},{\"label\":\"SCRAM-SHA-256\",\"value\":\"SCRAM-SHA-256\"},{\"label\":\"SCRAM-SHA-512\",\"value\":\"SCRAM-SHA-512\"}]}"`
	TLS          bool   `json:"tls" label:"TLS"`
	CAFile       string `json:"caFile" label:"CA file" desc:"The authority that signed the brokers' certificates, if the system does not know it"`
	CertFile     string `json:"certFile" label:"Certificate file" desc:"For brokers that demand a certificate of their clients"`
	CertKeyFile  string `json:"certKeyFile" label:"Key file" desc:"That certificate's private key"`
}

const (
	earliest, latest = "earliest", "latest"
	mechanismPlain   = "PLAIN"
)

var legalTopic = regexp.MustCompile(`^[a-zA-Z0-9._-]{1,249}$`)

func checkTopic(path string) error {
	if !legalTopic.MatchString(path) || path == "." || path == ".." {
		return fmt.Errorf("from.path %.300q must be one topic: up to 249 letters, digits, dots, hyphens and underscores, with no wildcard", path)
	}
	return nil
}

// cluster is a checked configuration.
type cluster struct {
	host         *source.Host
	access       []kgo.Opt
	group        string
	fromLatest   bool
	fullMetadata bool
}

func prepare(c config, host *source.Host) (source.Source, error) {
	start := strings.ToLower(cmp.Or(c.Start, earliest))
	if start != earliest && start != latest {
		return nil, fmt.Errorf("start is %q, and must be earliest or latest", c.Start)
	}
	if strings.TrimSpace(c.GroupID) == "" {
		return nil, errors.New("groupId is required: Kafka keeps the position under that name")
	}
	brokers, brokersErr := c.brokers()
	mechanisms, saslErr := c.sasl()
	encryption, tlsErr := c.encryption(host)
	if err := cmp.Or(brokersErr, saslErr, tlsErr); err != nil {
		return nil, err
	}
	access := []kgo.Opt{kgo.ClientID("weir"), kgo.SeedBrokers(brokers...), kgo.SASL(mechanisms...), kgo.DialTLSConfig(encryption)}
	if err := kgo.ValidateOpts(access...); err != nil {
		return nil, fmt.Errorf("server: %w", err)
	}
	return &cluster{host: host, access: access, group: c.GroupID, fromLatest: start == latest, fullMetadata: c.FullMetadata}, nil
}

func (c config) brokers() ([]string, error) {
	brokers := strings.Fields(strings.ReplaceAll(c.Server, ",", " "))
	if len(brokers) == 0 || strings.ContainsAny(c.Server, "/@;") {
		return nil, errors.New("server must be host:port, or several parted by commas, with no scheme: TLS and SASL have the keys tls and username")
	}
	return brokers, nil
}

func (c config) sasl() ([]sasl.Mechanism, error) {
	var mechanism sasl.Mechanism
	name, login := strings.ToUpper(cmp.Or(c.Mechanism, mechanismPlain)), scram.Auth{User: c.Username, Pass: c.Password}
	switch name {
	case mechanismPlain:
		mechanism = plain.Auth{User: c.Username, Pass: c.Password}.AsMechanism()
	case "SCRAM-SHA-256":
		mechanism = login.AsSha256Mechanism()
	case "SCRAM-SHA-512":
		mechanism = login.AsSha512Mechanism()
	default:
		return nil, fmt.Errorf("mechanism is %q, and must be PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512", c.Mechanism)
	}
	switch {
	case c.Username == "" && c.Password == "" && name == mechanismPlain:
		return nil, nil
	case c.Username == "" || c.Password == "":
		return nil, errors.New("SASL needs both username and password")
	}
	return []sasl.Mechanism{mechanism}, nil
}

// encryption is nil without TLS.
func (c config) encryption(host *source.Host) (encryption *tls.Config, err error) {
	if c.TLS {
		encryption = new(tls.Config)
	}
	files := connect.TLSFiles{CAFile: c.CAFile, CertFile: c.CertFile, CertKeyFile: c.CertKeyFile}
	return encryption, files.Apply(encryption, hostpath.Resolver(host.Properties))
}
