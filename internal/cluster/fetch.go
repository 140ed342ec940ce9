package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirsql/weir/internal/kafkaclient"
)

// longestQuiet is how long a partition that has not been read to its end may give no record, before passGap looks for the cause.
const longestQuiet = time.Second

// reading returns the options of a client that reads what is committed, and never skips a record in silence.
// It sees the markers of transactions, without which it could not tell that it has reached an end.
func reading() []kgo.Opt {
	const fetchBytes, partitionBytes, fetchWait = 2 << 20, 512 << 10, 250 * time.Millisecond
	budget := new(kafkaclient.Unpacker)
	return []kgo.Opt{
		kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords(), kgo.ConsumeResetOffset(kgo.NoResetOffset()),
		kgo.FetchMaxBytes(fetchBytes), kgo.FetchMaxPartitionBytes(partitionBytes), kgo.FetchMaxWait(fetchWait),
		kgo.BrokerMaxReadBytes(kafkaclient.LongestBatch + fetchBytes), kgo.WithHooks(budget), kgo.WithDecompressor(budget),
	}
}

func (c *client) readFrom(topic string, partition int32, offset int64) {
	c.AddConsumePartitions(map[string]map[int32]kgo.Offset{topic: {partition: kgo.NewOffset().At(offset)}})
}

// eachFetched stops at the first error, be it a partition's or that of take.
func eachFetched(fetches kgo.Fetches, take func(kgo.FetchTopicPartition) error) (err error) {
	fetches.EachPartition(func(p kgo.FetchTopicPartition) {
		switch {
		case err != nil:
		case p.Err != nil && !errors.Is(p.Err, kafkaclient.ErrPutOff):
			err = readError(p.Topic, p.Partition, p.Err)
		case len(p.Records) > 0:
			err = take(p)
		}
	})
	return err
}

func readError(topic string, partition int32, cause error) error {
	if kafkaclient.IsTooLarge(cause) {
		cause = fmt.Errorf("%w until kafka-delete-records.sh has deleted the partition's records up to its end", kafkaclient.ErrBatchTooLarge)
	}
	return fmt.Errorf("reading topic %s, partition %d: %w", topic, partition, cause)
}

// readRange gives take the committed records and the markers from one offset up to another.
func (c *Config) readRange(ctx context.Context, topic string, partition int32, next, end int64, take func(*kgo.Record)) error {
	const longestSilence = 30 * time.Second
	reader, err := c.newClient(reading()...)
	if err != nil {
		return err
	}
	defer reader.close()
	reader.readFrom(topic, partition, next)
	for heardAt := time.Now(); next < end && err == nil; {
		waiting, cancel := context.WithTimeout(ctx, longestQuiet)
		err = eachFetched(reader.PollFetches(waiting), func(fetched kgo.FetchTopicPartition) error {
			for _, r := range fetched.Records {
				if next <= r.Offset && r.Offset < end {
					take(r)
				}
				next = max(next, r.Offset+1)
			}
			heardAt = time.Now()
			return nil
		})
		cancel()
		if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil && time.Since(heardAt) < longestSilence {
			next, err = c.passGap(ctx, reader, topic, partition, next)
		}
	}
	return err
}

// passGap returns the offset after any that have no records, from next on. Compaction can leave such a gap at the
// end of a partition, and the client passes it without a word. It fails only for a batch that is too large to be read.
func (c *Config) passGap(ctx context.Context, admin *client, topic string, partition int32, next int64) (int64, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	stable, err := admin.offsetOf(ctx, stableEnd, topic, partition)
	after := next
	if err == nil && next < stable {
		after, err = c.fetchNothing(ctx, topic, partition, next)
	}
	if kafkaclient.IsTooLarge(err) {
		return next, readError(topic, partition, err)
	}
	return after, nil
}

// fetchNothing makes one fetch, and returns the offset to ask for next if that has no record.
func (c *Config) fetchNothing(ctx context.Context, topic string, partition int32, next int64) (int64, error) {
	const fetchBytes, readCommitted = 16 << 10, 1
	prober, err := c.newClient(reading()...)
	if err != nil {
		return next, err
	}
	defer prober.close()
	described, err := kafkaclient.Describe(ctx, prober.Client, []string{topic})
	if err != nil || len(described.Topics) == 0 {
		return next, cmp.Or(err, errUnanswered)
	}
	known := described.Topics[0]
	at := slices.IndexFunc(known.Partitions, func(p kmsg.MetadataResponseTopicPartition) bool { return p.Partition == partition })
	if at < 0 {
		return next, errUnanswered
	}
	asked := kmsg.NewFetchRequestTopicPartition()
	asked.Partition, asked.FetchOffset, asked.PartitionMaxBytes = partition, next, fetchBytes
	request := kmsg.NewPtrFetchRequest()
	request.IsolationLevel = readCommitted
	request.Topics = []kmsg.FetchRequestTopic{{Topic: topic, TopicID: known.TopicID, Partitions: []kmsg.FetchRequestTopicPartition{asked}}}
	response, err := request.RequestWith(ctx, prober.Broker(int(known.Partitions[at].Leader)))
	if err != nil || len(response.Topics) == 0 || len(response.Topics[0].Partitions) == 0 {
		return next, cmp.Or(err, errUnanswered)
	}
	options := kgo.ProcessFetchPartitionOpts{KeepControlRecords: true, Offset: next, IsolationLevel: kgo.ReadCommitted(), Topic: topic, Partition: partition}
	fetched, after := kgo.ProcessFetchPartition(options, &response.Topics[0].Partitions[0], new(kafkaclient.Unpacker), nil)
	if fetched.Err != nil || len(fetched.Records) > 0 {
		return next, fetched.Err
	}
	return after, nil
}
