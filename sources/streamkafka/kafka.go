// Package streamkafka registers endpoint/streamKafka, which reads Kafka topics in a consumer group.
//
//	import _ "github.com/weirsql/weir/sources/streamkafka"
package streamkafka

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirsql/weir/internal/hostpath"
	"github.com/weirsql/weir/internal/kafkaclient"
	"github.com/weirsql/weir/sources/internal/source"
)

// Type is the endpoint's in a chain's DSL.
const Type = "endpoint/streamKafka"

func init() {
	source.Register(source.Kind[config]{
		Type: Type, Label: "Kafka source",
		Desc: "Reads Kafka topics in a consumer group, and commits what the chain has taken.",
		Defaults: func() config {
			return config{Server: "127.0.0.1:9092", Start: earliest, SessionTimeout: usualSession, Access: kafkaclient.Access{Mechanism: kafkaclient.Plain}}
		},
		PathLabel: "Topic", PathDesc: "The name of one topic",
		CheckPath: checkTopic,
		Prepare:   prepare,
	})
}

// config is the endpoint's configuration. The form in RuleGo's editor is built from the tags.
type config struct {
	Server             string           `json:"server" label:"Brokers" required:"true" desc:"One or more of the cluster's brokers, as host:port, parted by commas"`
	GroupID            string           `json:"groupId" label:"Consumer group" desc:"Kafka keeps the position under this name. Endpoints with the same one share the partitions" component:"{\"requiredUnless\":\"cluster\"}"`
	Start              string           `json:"start" label:"Start" desc:"Where to begin in a partition for which the group has no position" component:"{\"type\":\"select\",\"options\":[{\"label\":\"earliest\",\"value\":\"earliest\"},{\"label\":\"latest\",\"value\":\"latest\"}]}"`
	FullMetadata       bool             `json:"fullMetadata" label:"Full metadata" desc:"Adds each record's offset, timestamp and headers to its topic, partition and key"`
	Cluster            string           `json:"cluster" label:"Cluster" desc:"In place of a consumer group. Processes that run the chain under one name share the work and the state of its SQL nodes"`
	KeyGroups          int              `json:"keyGroups" label:"Key groups" desc:"The parts into which a new cluster divides its state, and so the most cores that it can use. 0 means one for each partition"`
	SessionTimeout     string           `json:"sessionTimeout" label:"Session timeout" desc:"How long a member may be silent before the others take over its work"`
	kafkaclient.Access `json:",squash"` //nolint:staticcheck // the option of RuleGo's decoder
}

const (
	earliest, latest = "earliest", "latest"
	usualSession     = "10s"
)

func checkTopic(path string) error {
	if !kafkaclient.IsTopic(path) {
		return fmt.Errorf("from.path %.300q must be one topic: %s, with no wildcard", path, kafkaclient.TopicRule)
	}
	return nil
}

// reader is a checked configuration.
type reader struct {
	sessionTimeout time.Duration
	host           *source.Host
	access         []kgo.Opt
	group          string
	fromLatest     bool
	fullMetadata   bool
}

func prepare(c config, host *source.Host) (source.Source, error) {
	start := strings.ToLower(cmp.Or(c.Start, earliest))
	if start != earliest && start != latest {
		return nil, fmt.Errorf("start is %q, and must be earliest or latest", c.Start)
	}
	if strings.TrimSpace(c.GroupID) == "" && c.Cluster == "" {
		return nil, errors.New("groupId is required: Kafka keeps the position under that name")
	}
	session, err := source.Duration("sessionTimeout", c.SessionTimeout, usualSession)
	if err != nil {
		return nil, err
	}
	if session < time.Second || session > time.Hour {
		return nil, fmt.Errorf("sessionTimeout is %s, and must be from 1s to 1h", session)
	}
	access, err := c.Options(c.Server, hostpath.Resolver(host.Properties))
	if err != nil {
		return nil, err
	}
	r := &reader{host: host, access: access, group: c.GroupID, fromLatest: start == latest, fullMetadata: c.FullMetadata, sessionTimeout: session}
	if c.Cluster != "" {
		return prepareCluster(c, r)
	}
	if c.KeyGroups != 0 {
		host.Warnf("keyGroups is ignored without cluster")
	}
	return r, nil
}
