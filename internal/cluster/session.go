package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// session is a member's time in the consumer group. The group deals out the partitions of the state topic, one for each
// key group, and nothing is fetched through it. Safety does not rest on it: two owners of a key group fence each other.
type session struct {
	*Member
	defined      *definition
	ledger       ledger
	admin, group *client
	// partitions are the input's, and latest is the last survey of them.
	partitions atomic.Pointer[map[string][]int32]
	latest     atomic.Pointer[survey]
	roster     atomic.Pointer[roster]
	// published has the offsets that the group was last given.
	published offsets

	// dealing is held while tasks start or stop.
	dealing  sync.Mutex
	running  Node
	isClosed bool

	state sync.Mutex
	tasks map[int32]*task
	// The faults are those of the last survey, of the last look at the topics, of the group, and of a transaction that stays open.
	surveyFault, topicsFault, groupFault, blockageFault error
}

// admit returns why the member may not run a node in the cluster as that now is.
func (s *session) admit(ctx context.Context, node Node) error {
	known, err := s.ledger.read(ctx)
	if err != nil {
		return err
	}
	return s.defined.admit(s.config, node.Split(), known)
}

func (s *session) open(ctx context.Context) error {
	s.tasks = map[int32]*task{}
	s.roster.Store(new(roster))
	s.partitions.Store(new(map[string][]int32))
	if err := s.defined.checkTopics(ctx, s.admin); err != nil {
		return err
	}
	if err := s.survey(ctx); err != nil {
		return err
	}
	const beatsPerSession = 10
	c := s.config
	var err error
	s.group, err = c.newClient(
		kgo.ClientID(s.name), kgo.ConsumerGroup(c.Name), kgo.Balancers(kgo.CooperativeStickyBalancer()), kgo.DisableAutoCommit(),
		kgo.SessionTimeout(c.SessionTimeout), kgo.HeartbeatInterval(min(c.SessionTimeout/beatsPerSession, time.Second)),
		kgo.OnPartitionsAssigned(s.assigned), kgo.OnPartitionsRevoked(s.revoked), kgo.OnPartitionsLost(s.lost),
	)
	return err
}

func (s *session) run(ctx context.Context) error {
	s.group.PauseFetchTopics(s.config.stateTopic())
	s.group.AddConsumeTopics(s.config.stateTopic())
	ctx, end := context.WithCancelCause(ctx)
	// The watchers outlast the tasks, since a request that is cancelled breaks the connection that they share.
	watching, stopWatching := context.WithCancel(context.WithoutCancel(ctx))
	var watchers sync.WaitGroup
	watchers.Go(func() { s.watchGroup(watching) })
	watchers.Go(func() { s.keepSurveying(watching) })
	watchers.Go(func() { end(s.watchTopics(watching)) })
	watchers.Go(func() { s.watchBlockages(watching) })
	watchers.Go(func() { s.keepRoster(watching) })
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case <-s.reloaded:
			if err := s.reload(ctx, s.latestNode()); err != nil {
				end(err)
			}
		}
	}
	end(nil)
	tasks := s.stopForGood()
	stopWatching()
	s.admin.close()
	watchers.Wait()
	s.leave(tasks)
	return context.Cause(ctx)
}

// reload starts each task again from what it has committed.
func (s *session) reload(ctx context.Context, node Node) error {
	if err := s.admit(ctx, node); err != nil {
		return err
	}
	s.dealing.Lock()
	defer s.dealing.Unlock()
	if node != s.running {
		held := s.held()
		s.stopTasks(held, farewell)
		s.running = node
		s.startTasks(held)
	}
	return nil
}

// stopForGood lets the tasks commit and end, and returns them.
func (s *session) stopForGood() []*task {
	s.dealing.Lock()
	defer s.dealing.Unlock()
	tasks := s.heldTasks()
	s.stopTasks(s.held(), farewell)
	s.isClosed = true
	return tasks
}

// leave gives the group the last offsets of the tasks, and leaves it.
func (s *session) leave(tasks []*task) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	s.publishOffsets(ctx, tasks)
	if err := s.group.LeaveGroupContext(ctx); err != nil {
		s.config.Note("times that it could not leave the group, whose other members then wait for its session to end", err)
	}
	s.group.close()
}

func (s *session) assigned(_ context.Context, _ *kgo.Client, added map[string][]int32) {
	s.setFault(&s.groupFault, nil)
	s.dealing.Lock()
	defer s.dealing.Unlock()
	s.startTasks(added[s.config.stateTopic()])
}

func (s *session) revoked(_ context.Context, _ *kgo.Client, removed map[string][]int32) {
	s.dealing.Lock()
	defer s.dealing.Unlock()
	s.stopTasks(removed[s.config.stateTopic()], farewell)
}

func (s *session) lost(_ context.Context, _ *kgo.Client, removed map[string][]int32) {
	s.dealing.Lock()
	defer s.dealing.Unlock()
	s.stopTasks(removed[s.config.stateTopic()], 0)
}

// startTasks needs the lock for dealing.
func (s *session) startTasks(numbers []int32) {
	s.state.Lock()
	defer s.state.Unlock()
	for _, number := range numbers {
		if !s.isClosed && int(number) < s.defined.KeyGroups && s.tasks[number] == nil {
			s.tasks[number] = s.startTask(number, s.running)
		}
	}
}

// stopTasks gives them so long to commit. It needs the lock for dealing.
func (s *session) stopTasks(numbers []int32, grace time.Duration) {
	var stopping sync.WaitGroup
	for _, t := range s.heldTasks() {
		if slices.Contains(numbers, t.number) {
			stopping.Go(func() { t.stop(grace) })
		}
	}
	stopping.Wait()
	s.state.Lock()
	defer s.state.Unlock()
	for _, number := range numbers {
		delete(s.tasks, number)
	}
}

func (s *session) held() []int32 {
	s.state.Lock()
	defer s.state.Unlock()
	return slices.Collect(maps.Keys(s.tasks))
}

func (s *session) heldTasks() []*task {
	s.state.Lock()
	defer s.state.Unlock()
	return slices.SortedFunc(maps.Values(s.tasks), func(a, b *task) int { return cmp.Compare(a.number, b.number) })
}

// watchGroup hears why the member cannot join, which the client tells only by a poll.
func (s *session) watchGroup(ctx context.Context) {
	for ctx.Err() == nil {
		var failure *kgo.ErrGroupSession
		if errors.As(s.group.PollFetches(ctx).Err(), &failure) {
			s.setFault(&s.groupFault, fmt.Errorf("it is not in the consumer group: %w", failure.Err))
		}
	}
}

func (s *session) setFault(which *error, fault error) {
	s.state.Lock()
	defer s.state.Unlock()
	*which = fault
}

func (s *session) fault() error {
	s.state.Lock()
	fault := cmp.Or(s.surveyFault, s.topicsFault, s.groupFault, s.blockageFault)
	s.state.Unlock()
	for _, t := range s.heldTasks() {
		if own := t.fault(); fault == nil && own != nil {
			fault = fmt.Errorf("key group %d: %w", t.number, own)
		}
	}
	return fault
}
