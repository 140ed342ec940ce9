package api

import (
	"math"
	"net/http"
	"runtime/debug"
	runtimemetrics "runtime/metrics"
	"time"

	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir"
	"github.com/weirsql/weir/components/metrics"
	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/host"
	"github.com/weirsql/weir/host/internal/reply"
	rulechain "github.com/weirsql/weir/internal/rulehost/chain"
	"github.com/weirsql/weir/internal/secret"
)

type overview struct {
	Time   time.Time      `json:"time"`
	Memory memory         `json:"memory"`
	Chains []*chainStatus `json:"chains"`
}

type memory struct {
	UsedBytes  uint64 `json:"usedBytes"`
	LimitBytes int64  `json:"limitBytes,omitempty"`
}

type chainStatus struct {
	ID          string        `json:"id"`
	Name        string        `json:"name"`
	Time        time.Time     `json:"time"`
	State       string        `json:"state"`
	Problems    []problem     `json:"problems"`
	Nodes       []*nodeStatus `json:"nodes"`
	Connections []connection  `json:"connections"`
}

type connection struct {
	From     string `json:"from"`
	To       string `json:"to"`
	Relation string `json:"relation"`
	Chain    string `json:"chain,omitempty"`
}

type nodeStatus struct {
	ID        string                  `json:"id"`
	Type      string                  `json:"type"`
	Name      string                  `json:"name"`
	Role      string                  `json:"role"`
	In        *int64                  `json:"in,omitempty"`
	Out       *int64                  `json:"out,omitempty"`
	Rejected  map[engine.Reason]int64 `json:"rejected,omitempty"`
	Fault     string                  `json:"fault,omitempty"`
	Connected *bool                   `json:"connected,omitempty"`
	Query     *queryStatus            `json:"query,omitempty"`

	sql, dialect string
}

// The roles of nodes.
const (
	roleSource  = "source"
	roleSQL     = "sql"
	roleDecoder = "decoder"
	roleSink    = "sink"
	roleOther   = "other"
)

type queryStatus struct {
	SQL            string           `json:"sql"`
	Dialect        string           `json:"dialect,omitempty"`
	Used           int64            `json:"used"`
	Filtered       int64            `json:"filtered"`
	Keys           int              `json:"keys"`
	StateBytes     int64            `json:"stateBytes"`
	StateLimit     int64            `json:"stateLimit"`
	QueuedRows     int              `json:"queuedRows"`
	BacklogRows    int              `json:"backlogRows"`
	BacklogBytes   int64            `json:"backlogBytes"`
	BacklogSeconds float64          `json:"backlogSeconds"`
	DeadLetters    int              `json:"deadLetters"`
	Durable        bool             `json:"durable"`
	Watermark      time.Time        `json:"watermark,omitzero"`
	InvalidValues  map[string]int64 `json:"invalidValues"`
	MissingFields  []missingField   `json:"missingFields"`
	Cluster        *clusterStatus   `json:"cluster,omitempty"`
}

type clusterStatus struct {
	Name          string           `json:"name"`
	Member        string           `json:"member"`
	ExchangedRows int64            `json:"exchangedRows"`
	KeyGroups     []keyGroupStatus `json:"keyGroups"`
}

type keyGroupStatus struct {
	Number   int     `json:"number"`
	Member   string  `json:"member"`
	IsOwn    bool    `json:"own"`
	Lag      int64   `json:"lag"`
	Restored float64 `json:"restored"`
}

func describeCluster(c *metrics.Cluster) *clusterStatus {
	if c == nil {
		return nil
	}
	described := &clusterStatus{Name: c.Name, Member: c.Member, ExchangedRows: c.Exchanged, KeyGroups: []keyGroupStatus{}}
	for _, group := range c.KeyGroups {
		described.KeyGroups = append(described.KeyGroups, keyGroupStatus(group))
	}
	return described
}

type missingField struct {
	Name    string `json:"name"`
	Stream  string `json:"stream,omitempty"`
	Rows    int64  `json:"rows"`
	Nearest string `json:"nearest,omitempty"`
}

func describeMissing(fields []engine.MissingField) []missingField {
	described := []missingField{}
	for _, f := range fields {
		described = append(described, missingField{f.Field, f.Stream, f.Rows, f.Nearest})
	}
	return described
}

func getOverview(w http.ResponseWriter, r request) error {
	answer := overview{Time: time.Now(), Memory: readMemory(), Chains: []*chainStatus{}}
	for _, entry := range r.chains.List() {
		answer.Chains = append(answer.Chains, statusOf(entry, r.chains.Pool()))
	}
	return reply.JSON(w, answer)
}

func getChain(w http.ResponseWriter, r request) error {
	entry, err := r.chains.Get(r.PathValue("id"))
	if err != nil {
		return err
	}
	return reply.JSON(w, statusOf(entry, r.chains.Pool()))
}

// readMemory counts what Go's limit counts.
func readMemory() memory {
	samples := []runtimemetrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	runtimemetrics.Read(samples)
	m := memory{UsedBytes: samples[0].Value.Uint64() - samples[1].Value.Uint64()}
	if limit := debug.SetMemoryLimit(-1); limit != math.MaxInt64 {
		m.LimitBytes = limit
	}
	return m
}

func statusOf(entry host.Entry, pool types.RuleEnginePool) *chainStatus {
	s := &chainStatus{ID: entry.ID, Time: time.Now(), State: "failed", Nodes: []*nodeStatus{}, Connections: []connection{}}
	if outline, err := entry.Outline(); err == nil {
		s.draw(outline)
	}
	if running, ok := pool.Get(entry.ID); ok {
		s.State = "running"
		s.countNodes(running)
		s.countSources(host.SourcesOf(pool, entry.ID))
	}
	s.Problems = problemsOf(s, entry.Err)
	return s
}

func (s *chainStatus) draw(outline host.Outline) {
	s.Name = outline.Name
	if outline.Disabled {
		s.State = "disabled"
	}
	for _, part := range outline.Parts {
		node := &nodeStatus{ID: part.ID, Type: part.Type, Name: part.Name, Role: roleOther, sql: part.SQL, dialect: part.Dialect}
		switch {
		case part.IsEndpoint:
			node.Role = roleSource
		case part.SQL != "":
			node.Role = roleSQL
			node.countQuery(metrics.Node{})
		case part.IsSink:
			node.Role = roleSink
		}
		s.Nodes = append(s.Nodes, node)
	}
	for _, link := range outline.Links {
		s.Connections = append(s.Connections, connection(link))
	}
}

// node returns one that is not drawn if the definition has no such id, as after a change to its file that was refused.
func (s *chainStatus) node(id string, isSource bool) *nodeStatus {
	for _, node := range s.Nodes {
		if node.ID == id && (node.Role == roleSource) == isSource {
			return node
		}
	}
	return new(nodeStatus)
}

func (n *nodeStatus) count(in, out int64, rejected map[engine.Reason]int64, fault error) {
	n.In, n.Out, n.Rejected = &in, &out, map[engine.Reason]int64{}
	for reason, count := range rejected {
		if count > 0 {
			n.Rejected[reason] = count
		}
	}
	if fault != nil {
		n.Fault = secret.Hide(fault.Error())
	}
}

func (s *chainStatus) countNodes(running types.RuleEngine) {
	for _, figures := range weir.Metrics(running) {
		node := s.node(figures.ID, false)
		node.count(figures.In, figures.Out, figures.Rejected, figures.Fault)
		node.countQuery(figures)
	}
	for _, sink := range weir.Sinks(running) {
		refused := map[engine.Reason]int64{"refused": sink.Refused}
		s.node(sink.ID, false).count(sink.Written+sink.Refused, sink.Written, refused, sink.Fault)
	}
	for _, publisher := range weir.Publishers(running) {
		s.node(publisher.ID, false).count(publisher.Published+publisher.Unheard, publisher.Published, publisher.Rejected, nil)
	}
	for _, decoder := range rulechain.Decoders(running) {
		node, rejected := s.node(decoder.ID, false), map[engine.Reason]int64{}
		for _, stage := range decoder.Stages {
			for reason, count := range stage.Rejected {
				rejected[reason] += count
			}
		}
		node.Role = roleDecoder
		if stages := decoder.Stages; len(stages) > 0 {
			node.count(stages[0].In, stages[len(stages)-1].Out, rejected, nil)
		}
	}
}

func (s *chainStatus) countSources(sources []metrics.Source) {
	for _, source := range sources {
		node, connected := s.node(source.ID, true), source.Connected || source.Finished
		node.count(source.Messages, source.Taken, source.Rejected, source.Fault)
		node.Connected = &connected
	}
}

func (n *nodeStatus) countQuery(figures metrics.Node) {
	n.Query = &queryStatus{
		SQL: n.sql, Dialect: n.dialect, Used: figures.Used, Filtered: figures.Filtered, Keys: figures.Keys, StateBytes: figures.StateBytes, StateLimit: figures.StateLimit,
		QueuedRows: figures.QueueDepth, BacklogRows: figures.BacklogRows, BacklogBytes: figures.BacklogBytes, BacklogSeconds: figures.BacklogAge.Seconds(),
		DeadLetters: figures.DeadLetters, Durable: figures.Durable, InvalidValues: map[string]int64{}, MissingFields: describeMissing(figures.MissingFields),
		Cluster: describeCluster(figures.Cluster),
	}
	for expression, count := range figures.InvalidValues {
		n.Query.InvalidValues[secret.Hide(expression)] = count
	}
	if figures.HasWatermark {
		n.Query.Watermark = time.Now().Add(-figures.WatermarkLag).Round(time.Millisecond)
	}
}
