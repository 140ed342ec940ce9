package streamkafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirsql/weir/components/metrics"
	"github.com/weirsql/weir/internal/cluster"
	"github.com/weirsql/weir/internal/kafkaclient"
	"github.com/weirsql/weir/internal/rulehost"
	"github.com/weirsql/weir/internal/stream"
	"github.com/weirsql/weir/sources/internal/source"
)

// watchInterval is how often a cluster's endpoint looks for reloads and faults.
const watchInterval = 100 * time.Millisecond

var clusterName = regexp.MustCompile(`^[a-zA-Z0-9_-]{1,100}$`)

// clustered is a checked configuration with a cluster name.
type clustered struct {
	*reader
	name      string
	brokers   []string
	keyGroups int
}

func prepareCluster(c config, r *reader) (source.Source, error) {
	switch {
	case !clusterName.MatchString(c.Cluster):
		return nil, fmt.Errorf("cluster is %.120q, and must be up to 100 letters, digits, hyphens and underscores", c.Cluster)
	case c.KeyGroups < 0 || c.KeyGroups > cluster.MostKeyGroups:
		return nil, fmt.Errorf("keyGroups is %d, and must be from 1 to %d", c.KeyGroups, cluster.MostKeyGroups)
	case c.GroupID != "":
		r.host.Warnf("groupId is ignored, since each node of a cluster has a consumer group of its own")
	}
	return &clustered{reader: r, name: c.Cluster, brokers: kafkaclient.Brokers(c.Server), keyGroups: c.KeyGroups}, nil
}

func (c *clustered) Connect(context.Context, []string) (source.Conn, error) {
	return &membership{clustered: c, seats: map[string]*seat{}}, nil
}

// messages is a member's [cluster.Config.Messages].
func (c *clustered) messages(messages []stream.Message, records []*kgo.Record) []stream.Message {
	var metadata map[string]string
	bytes := 0
	for i, r := range records {
		if i == 0 || c.fullMetadata || !slices.Equal(r.Key, records[i-1].Key) {
			metadata = c.metadata(r)
		}
		messages = append(messages, stream.Message{Type: cmp.Or(c.host.MessageType(), r.Topic), Topic: r.Topic, Data: r.Value, Metadata: metadata})
		bytes += len(r.Value)
	}
	c.host.CountTaken(len(records), bytes)
	return messages
}

// membership keeps a member for each SQL node that the routers lead to.
type membership struct {
	*clustered
	// seats are by the names of their consumer groups.
	seats map[string]*seat
	// followed is the load that they are of, unless there is a refusal.
	followed source.Load
	refusal  error

	reported   string
	reportedAt time.Time
}

type seat struct {
	node *rulehost.ClusterNode
	// member is set after the job can ask for its figures.
	member  atomic.Pointer[cluster.Member]
	release func()
}

func (s *seat) describe() metrics.Cluster {
	if member := s.member.Load(); member != nil {
		return member.Metrics()
	}
	return metrics.Cluster{}
}

// Read gives no message, and returns when the endpoint stops.
func (m *membership) Read(ctx context.Context, _ *source.Batch) error {
	for ctx.Err() == nil {
		m.follow()
		m.report()
		rest(ctx, watchInterval, nil)
	}
	return ctx.Err()
}

func (*membership) Commit(context.Context, int) error { return nil }

func (m *membership) Close() error {
	m.leaveAllBut(nil)
	m.host.Report(source.Trouble{})
	return nil
}

// follow brings the seats into line with the chains.
func (m *membership) follow() {
	load := m.host.Load()
	if load == m.followed && m.refusal == nil {
		return
	}
	nodes, err := m.host.ClusterNodes(m.brokers)
	if rulehost.IsReloading(err) {
		return
	}
	wanted := map[string]*rulehost.ClusterNode{}
	for _, node := range nodes {
		name := cluster.Name(m.name, node.Node, node.Version())
		if wanted[name] != nil {
			err = fmt.Errorf("two nodes of the cluster have the id %q, which names their topics", node.Node)
		} else if !kafkaclient.IsTopic(name + ".definition") {
			err = fmt.Errorf("the id of node %.40q is too long for the names of its topics", node.Node)
		}
		wanted[name] = node
	}
	if err != nil {
		clear(wanted)
	}
	m.leaveAllBut(wanted)
	for name, node := range wanted {
		err = errors.Join(err, m.seat(name, node))
	}
	m.followed, m.refusal = load, err
}

func (m *membership) leaveAllBut(wanted map[string]*rulehost.ClusterNode) {
	var leaving sync.WaitGroup
	for name, s := range m.seats {
		if node := wanted[name]; node != nil && node.Job() == s.node.Job() && slices.Equal(node.Topics(), s.node.Topics()) {
			continue
		}
		delete(m.seats, name)
		leaving.Go(func() {
			s.member.Load().Leave()
			s.release()
		})
	}
	leaving.Wait()
}

func (m *membership) seat(name string, node *rulehost.ClusterNode) (err error) {
	s := m.seats[name]
	switch {
	case s == nil:
		s = &seat{node: node}
		s.release, err = node.Job().EnterCluster(s.describe)
		if err != nil {
			return fmt.Errorf("node %s: %w", node.Node, err)
		}
		s.member.Store(cluster.Join(cluster.Config{
			Name: name, Access: m.access, Topics: node.Topics(), KeyGroups: m.keyGroups, FromLatest: m.fromLatest,
			SessionTimeout: m.sessionTimeout, Messages: m.messages, Note: m.host.Note,
		}, node))
		m.seats[name] = s
	case s.node.SameAs(node):
		return nil
	default:
		s.node = node
		s.member.Load().Reload(node)
	}
	node.WarnOfOtherBrokers()
	return nil
}

// report shows a fault as soon as it comes or goes, and again now and then while it lasts.
func (m *membership) report() {
	trouble := source.Trouble{Fault: m.refusal}
	for _, s := range m.seats {
		isAway, fault := s.member.Load().Fault()
		if trouble.Fault == nil {
			trouble = source.Trouble{Fault: fault, Away: isAway}
		}
	}
	if text := fmt.Sprint(trouble.Fault); text != m.reported || time.Since(m.reportedAt) > longestRest {
		m.reported, m.reportedAt = text, time.Now()
		m.host.Report(trouble)
	}
}
