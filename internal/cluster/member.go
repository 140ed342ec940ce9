package cluster

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weirsql/weir/components/metrics"
	"github.com/weirsql/weir/internal/kafkaclient"
	"github.com/weirsql/weir/internal/stream"
)

// Member is one process's place in the cluster of one node. It keeps trying to join until it leaves.
type Member struct {
	config *Config
	// name tells the member from the others, for people.
	name     string
	leave    context.CancelFunc
	left     chan struct{}
	reloaded chan struct{}
	// session is nil while the member is not in the group.
	session atomic.Pointer[session]
	// exchanged counts the rows that were sent to other key groups.
	exchanged atomic.Int64
	// outages belongs to whichever goroutine makes the surveys.
	outages outages

	mu   sync.Mutex
	node Node
	// refusal is why the last session ended, or did not begin.
	refusal error
}

// Join starts a member. It waits for no broker.
func Join(config Config, node Node) *Member {
	host, _ := os.Hostname() // without one, the process's id must do
	ctx, leave := context.WithCancel(context.Background())
	m := &Member{
		config: &config, name: fmt.Sprintf("%s:%d", host, os.Getpid()), node: node,
		leave: leave, left: make(chan struct{}), reloaded: make(chan struct{}, 1),
	}
	go m.run(ctx)
	return m
}

// Reload makes the member go on with another load of its node. It keeps its key groups, if the query may.
func (m *Member) Reload(node Node) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.node = node
	signal(m.reloaded)
}

// Leave commits what the member has done, and hands its key groups to the others. It flushes nothing.
func (m *Member) Leave() {
	m.leave()
	<-m.left
}

func (m *Member) latestNode() Node {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.node
}

func (m *Member) setRefusal(refusal error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.refusal = refusal
}

func (m *Member) run(ctx context.Context) {
	defer close(m.left)
	waits := stream.Backoff{Longest: patience}
	for ctx.Err() == nil {
		err := m.serve(ctx)
		if ctx.Err() == nil {
			m.setRefusal(err)
		}
		select {
		case <-ctx.Done():
		case <-m.reloaded:
		case <-time.After(waits.Next()):
		}
	}
}

// serve joins the group if the definition lets it, and stays until there is a reason to leave.
func (m *Member) serve(ctx context.Context) error {
	admin, err := m.config.newClient()
	if err != nil {
		return err
	}
	defer admin.close()
	keepOpen := context.AfterFunc(ctx, admin.close)
	defer keepOpen()
	if err := ping(ctx, admin); err != nil {
		m.outages.isAway = true
		return err
	}
	node := m.latestNode()
	defined, err := m.config.define(ctx, admin, node.Split())
	if err != nil {
		return err
	}
	s := &session{Member: m, defined: defined, admin: admin, running: node, ledger: ledger{config: m.config, admin: admin}}
	if err := s.admit(ctx, node); err != nil {
		return err
	}
	if err := s.open(ctx); err != nil {
		return err
	}
	m.session.Store(s)
	m.setRefusal(nil)
	defer m.session.Store(nil)
	keepOpen() // the tasks need it for their last commit
	return s.run(ctx)
}

// awayError says that no broker answers.
type awayError struct{ error }

func ping(ctx context.Context, admin *client) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if err := kafkaclient.Ping(ctx, admin.Client); err != nil {
		return awayError{err}
	}
	return nil
}

// Fault returns what keeps the member from making progress, or nil. isAway is set if that is because no broker answers.
func (m *Member) Fault() (isAway bool, fault error) {
	if s := m.session.Load(); s != nil {
		fault = s.fault()
	} else {
		m.mu.Lock()
		fault = m.refusal
		m.mu.Unlock()
	}
	if fault == nil {
		return false, nil
	}
	return errors.As(fault, new(awayError)), fmt.Errorf("cluster %s: %w", m.config.Name, fault)
}

// Metrics says who holds what. It has no key groups while the member is not in the group.
func (m *Member) Metrics() metrics.Cluster {
	figures := metrics.Cluster{Name: m.config.Name, Member: m.name, Exchanged: m.exchanged.Load()}
	if s := m.session.Load(); s != nil {
		figures.KeyGroups = s.keyGroups()
	}
	return figures
}
