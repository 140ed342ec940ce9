package streamkafka

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirsql/weir/internal/kafkaclient"
	"github.com/weirsql/weir/internal/stream"
	"github.com/weirsql/weir/sources/internal/source"
)

const (
	// A broker sends more than these only to complete one batch of a producer's.
	fetchBytes, partitionFetchBytes = 256 << 10, 128 << 10
	longestResponse                 = kafkaclient.LongestBatch + fetchBytes
	concurrentFetches               = 4
	// fetchWait is how long an idle broker may hold one of those.
	fetchWait = 500 * time.Millisecond
	// faultPause follows a poll that gave only errors. A broker answers such a fetch at once, and the client asks again at once.
	faultPause = 250 * time.Millisecond

	// patience bounds a request, and farewell the leaving of the group.
	patience, farewell = 5 * time.Second, 2 * time.Second
	// idleCommit is how often an idle member looks for offsets to commit: after a failure, or a node's checkpoint.
	idleCommit = time.Second
)

// member is the endpoint in its group. It lasts through faults: a new one would have to wait for the group to forget the old.
type member struct {
	*reader
	client  *kgo.Client
	catalog *catalog
	health  *health
	end     context.CancelFunc

	// polled are the records that the chain has yet to take. No partition is revoked while there are any.
	polled []*kgo.Record
	// batched is how many of those the last batch has.
	batched int

	mu       sync.Mutex
	position *source.Position[position]
	at       position
	// held are the member's partitions. One has no progress until the group's offset is known.
	held map[partition]*progress
	lag  lag
	// unannounced is set while the disk may lack a lane.
	unannounced, closed bool
}

func (c *reader) Connect(ctx context.Context, topics []string) (source.Conn, error) {
	saved, at, err := source.OpenPosition(ctx, c.host, source.Positioning[position]{About: fmt.Sprintf("group %q", c.group), Rewind: rewind})
	if err != nil {
		return nil, err
	}
	lasting, end := context.WithCancel(context.WithoutCancel(ctx))
	m := &member{reader: c, catalog: newCatalog(topics), end: end, position: saved, at: at, held: map[partition]*progress{}}
	m.lag = lag{of: map[partition]*partitionLag{}, joining: 2 * c.sessionTimeout} // which outlasts the wait for a member that was killed
	m.health = newHealth(c.host, m.catalog)
	m.client, err = kgo.NewClient(m.options(lasting)...)
	if err != nil {
		end()
		return nil, errors.Join(err, saved.Close())
	}
	metadata, err := m.health.askForTopics(ctx, m.client)
	if err != nil {
		return nil, errors.Join(err, m.release())
	}
	m.at.follow(metadata)
	m.client.AddConsumeTopics(topics...)
	go m.health.watch(lasting, m.client)
	return m, nil
}

func (m *member) options(lasting context.Context) []kgo.Opt {
	budget := new(kafkaclient.Unpacker)
	return slices.Concat(m.access, []kgo.Opt{
		kgo.WithContext(lasting), kgo.WithHooks(m.health, budget), kgo.WithLogger(m.health),
		kgo.ConsumerGroup(m.group), kgo.SessionTimeout(m.sessionTimeout), kgo.HeartbeatInterval(m.sessionTimeout * 3 / 10),
		kgo.BlockRebalanceOnPoll(), kgo.DisableAutoCommit(),
		kgo.OnPartitionsAssigned(m.assigned), kgo.AdjustFetchOffsetsFn(m.place), kgo.OnPartitionsRevoked(m.revoked), kgo.OnPartitionsLost(m.lost),
		// A member of another make may lack the first.
		kgo.Balancers(kgo.CooperativeStickyBalancer(), kgo.RangeBalancer(), kgo.RoundRobinBalancer()),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords(), kgo.ConsumeResetOffset(kgo.NewOffset().AtStart()),
		kgo.FetchMaxBytes(fetchBytes), kgo.FetchMaxPartitionBytes(partitionFetchBytes), kgo.BrokerMaxReadBytes(longestResponse),
		kgo.MaxConcurrentFetches(concurrentFetches), kgo.FetchMaxWait(fetchWait), kgo.WithDecompressor(budget),
	})
}

func (m *member) Read(ctx context.Context, batch *source.Batch) error {
	m.batched = 0
	if len(m.polled) == 0 {
		if err := m.poll(ctx); err != nil {
			return err
		}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.unannounced {
		if err := m.save(); err != nil {
			return err
		}
	}
	var message source.Message
	for i, r := range m.polled {
		if batch.Full() {
			break
		}
		isFirst := i == 0 || partitionOf(r) != partitionOf(m.polled[i-1])
		if isFirst {
			message = source.Message{Topic: r.Topic, Path: r.Topic, Position: m.position.At(m.held[partitionOf(r)].Lane, stream.Offset{})}
			message.Position.Partition = m.lag.of[partitionOf(r)].ID
		}
		if isFirst || m.fullMetadata || !slices.Equal(r.Key, m.polled[i-1].Key) {
			message.Metadata = m.metadata(r)
		}
		message.Data, message.Position.Offset.Major = r.Value, uint64(r.Offset)
		batch.Add(message)
	}
	m.batched = batch.Len()
	return nil
}

func partitionOf(r *kgo.Record) partition { return partition{r.Topic, r.Partition} }

// poll waits for records, but not for long.
func (m *member) poll(ctx context.Context) (err error) {
	m.client.AllowRebalance()
	waiting, cancel := context.WithTimeout(ctx, idleCommit)
	defer cancel()
	began := time.Now()
	fetches := m.client.PollRecords(waiting, source.MaxBatch)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	hasFault := false
	fetches.EachError(func(topic string, index int32, cause error) {
		switch {
		case errors.Is(cause, kerr.UnknownTopicID): // which only a new client gets over
			err = fmt.Errorf("topic %s: %w", topic, cause)
		case errors.Is(cause, kafkaclient.ErrPutOff):
		case errors.Is(cause, kafkaclient.ErrBatchTooLarge):
			m.complain(topic, index, errBatchTooLarge)
			hasFault = true
		case topic != "" || !errors.Is(cause, waiting.Err()):
			m.complain(topic, index, cause)
			hasFault = true
		}
	})
	err = errors.Join(err, m.catalog.check())
	if err != nil {
		return err
	}
	if hasFault && fetches.NumRecords() == 0 {
		rest(ctx, faultPause, nil)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.lag.notePoll(began, fetches)
	m.askForEnds(ctx)
	fetches.EachPartition(m.admit)
	return nil
}

// admit adds to polled those of a partition's records that are this member's to take.
func (m *member) admit(fetched kgo.FetchTopicPartition) {
	at := m.held[partition{fetched.Topic, fetched.Partition}]
	if at == nil || len(fetched.Records) == 0 {
		return
	}
	if first := fetched.Records[0].Offset; first < at.Next.Offset { // the log was cut short, and has grown again
		at.restart(first)
		m.unannounced = true
	}
	for _, r := range fetched.Records {
		if _, isOthers := at.othersAt(r.Offset); !isOthers && !r.Attrs.IsControl() {
			m.polled = append(m.polled, r)
		}
	}
	if others, isOthers := at.othersAt(fetched.Records[len(fetched.Records)-1].Offset); isOthers {
		m.client.SetOffsets(map[string]map[int32]kgo.EpochOffset{fetched.Topic: {fetched.Partition: {Epoch: none, Offset: others.To}}})
	}
}

func (m *member) complain(topic string, index int32, err error) {
	if topic != "" {
		err = fmt.Errorf("topic %s, partition %d: %w", topic, index, err)
	}
	m.health.complain(err)
}

func (c *reader) metadata(r *kgo.Record) map[string]string {
	metadata := map[string]string{"partition": strconv.Itoa(int(r.Partition))}
	if len(r.Key) > 0 {
		metadata["key"] = string(r.Key)
	}
	if c.fullMetadata {
		metadata["offset"], metadata["timestamp"] = strconv.FormatInt(r.Offset, 10), strconv.FormatInt(r.Timestamp.UnixMilli(), 10)
		for _, header := range r.Headers {
			// The prefix keeps a producer from setting topic, or a key that a node acts on.
			metadata["header_"+header.Key] = string(header.Value)
		}
	}
	return metadata
}

func (m *member) Commit(ctx context.Context, n int) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	for i, r := range m.polled[:n] {
		if i == n-1 || partitionOf(r) != partitionOf(m.polled[i+1]) {
			m.held[partitionOf(r)].moveTo(point{r.Offset + 1, r.LeaderEpoch})
		}
	}
	m.polled, m.batched = slices.Delete(m.polled, 0, n), 0
	return m.commitSettled(ctx, patience)
}

func (m *member) Close() error {
	m.health.stop()
	m.mu.Lock()
	err := m.handOver(context.Background(), slices.Collect(maps.Keys(m.held)), farewell)
	m.closed = true
	m.mu.Unlock()

	m.client.AllowRebalance()
	ctx, cancel := context.WithTimeout(context.Background(), farewell)
	defer cancel()
	if failure := m.client.LeaveGroupContext(ctx); failure != nil {
		err = errors.Join(err, fmt.Errorf("leaving the group: %w", failure))
	}
	return errors.Join(err, m.release())
}

func (m *member) release() error {
	m.end()
	m.client.Close()
	return m.position.Close()
}
