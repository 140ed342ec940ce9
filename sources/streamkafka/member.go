package streamkafka

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirsql/weir/sources/internal/source"
)

const (
	// A broker sends more than these only to complete one batch of a producer's.
	fetchBytes, partitionFetchBytes = 256 << 10, 128 << 10
	longestResponse                 = longestBatch + fetchBytes
	concurrentFetches               = 4
	// fetchWait is how long an idle broker may hold one of those.
	fetchWait = 500 * time.Millisecond

	// sessionTimeout is how long the partitions of a member that was killed go unread.
	sessionTimeout = 10 * time.Second
	// patience bounds a request, and farewell the leaving of the group.
	patience, farewell = 5 * time.Second, 2 * time.Second
)

// member is the endpoint in its group. It lasts through faults: a new one would have to
// wait for the group to forget the old, and would read again what could not be committed.
type member struct {
	*cluster
	client *kgo.Client
	health *health
	end    context.CancelFunc

	// polled are the records that the chain has yet to take. No rebalance happens while there are any.
	polled []*kgo.Record
}

func (c *cluster) Connect(ctx context.Context, topics []string) (source.Conn, error) {
	lasting, end := context.WithCancel(context.WithoutCancel(ctx))
	m, budget := &member{cluster: c, health: newHealth(c.host, topics), end: end}, new(unpacker)
	options := slices.Concat(c.access, []kgo.Opt{
		kgo.WithContext(lasting), kgo.WithHooks(m.health, budget), kgo.WithLogger(m.health), kgo.DisableClientMetrics(),
		kgo.ConsumerGroup(c.group), kgo.SessionTimeout(sessionTimeout), kgo.BlockRebalanceOnPoll(), kgo.AutoCommitMarks(),
		// A member of another make may lack the first.
		kgo.Balancers(kgo.CooperativeStickyBalancer(), kgo.RangeBalancer(), kgo.RoundRobinBalancer()),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.ConsumeResetOffset(kgo.NewOffset().AtStart()),
		kgo.FetchMaxBytes(fetchBytes), kgo.FetchMaxPartitionBytes(partitionFetchBytes), kgo.BrokerMaxReadBytes(longestResponse),
		kgo.MaxConcurrentFetches(concurrentFetches), kgo.FetchMaxWait(fetchWait), kgo.WithDecompressor(budget),
	})
	if c.fromLatest {
		options = append(options, kgo.ConsumeStartOffset(kgo.NewOffset().AtEnd()), kgo.AdjustFetchOffsetsFn(m.pinEnds))
	}
	var err error
	if m.client, err = kgo.NewClient(options...); err != nil {
		end()
		return nil, err
	}
	if _, err := m.health.askForTopics(ctx, m.client); err != nil {
		end()
		m.client.Close()
		return nil, err
	}
	m.client.AddConsumeTopics(topics...)
	go m.health.watch(lasting, m.client)
	return m, nil
}

func (m *member) Read(ctx context.Context, batch *source.Batch) error {
	for len(m.polled) == 0 {
		m.client.AllowRebalance()
		fetches := m.client.PollRecords(ctx, source.MaxBatch)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		fetches.EachError(m.complain)
		m.polled = fetches.Records()
	}
	var metadata map[string]string
	for i, r := range m.polled {
		if batch.Full() {
			break
		}
		if i == 0 || m.fullMetadata || r.Partition != m.polled[i-1].Partition || !slices.Equal(r.Key, m.polled[i-1].Key) {
			metadata = m.metadata(r)
		}
		batch.Add(source.Message{Topic: r.Topic, Path: r.Topic, Data: r.Value, Metadata: metadata})
	}
	return nil
}

func (m *member) complain(topic string, partition int32, err error) {
	switch {
	case errors.Is(err, errPutOff):
	case topic == "":
		m.health.complain(err)
	default:
		m.health.complain(fmt.Errorf("topic %s, partition %d: %w", topic, partition, err))
	}
}

func (m *member) metadata(r *kgo.Record) map[string]string {
	metadata := map[string]string{"partition": strconv.Itoa(int(r.Partition))}
	if len(r.Key) > 0 {
		metadata["key"] = string(r.Key)
	}
	if m.fullMetadata {
		metadata["offset"], metadata["timestamp"] = strconv.FormatInt(r.Offset, 10), strconv.FormatInt(r.Timestamp.UnixMilli(), 10)
		for _, header := range r.Headers {
			// The prefix keeps a producer from setting topic, or a key that a node acts on.
			metadata["header_"+header.Key] = string(header.Value)
		}
	}
	return metadata
}

// Commit never fails: the client sends marks again at intervals, and before it gives up a partition.
func (m *member) Commit(ctx context.Context, n int) error {
	m.client.MarkCommitRecords(m.polled[:n]...)
	if m.polled = slices.Delete(m.polled, 0, n); len(m.polled) == 0 {
		m.client.AllowRebalance()
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if err := m.client.CommitMarkedOffsets(ctx); err != nil {
		m.health.complain(fmt.Errorf("the position is not committed yet: %w", err))
	}
	return nil
}

func (m *member) Close() error {
	m.health.stop()
	m.client.AllowRebalance()
	ctx, cancel := context.WithTimeout(context.Background(), farewell)
	defer cancel()
	err := m.client.LeaveGroupContext(ctx)
	m.end()
	m.client.Close()
	if err != nil {
		return fmt.Errorf("leaving the group: %w", err)
	}
	return nil
}
