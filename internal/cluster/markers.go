package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"
)

// Kafka's coordinator ends a transaction by writing a marker to each of its partitions, but skips any that has no leader
// just then (KAFKA-20734). The transaction hangs there, and takes the outcome of the producer's next marker, be that right or wrong.
//
// So a key group begins no transaction until the last has all its markers, and only the last can hang. The coordinator
// remembers whether that was committed until the transactional id is taken again. Hence a committed one is
// mended before the id is taken, and any that hangs after that was aborted.

// The states of a transactional id, as Kafka names them.
const (
	stateOngoing   = "Ongoing"
	stateCommitted = "CompleteCommit"
	// statePreparing begins those in which markers are being written.
	statePreparing = "Prepare"
)

// producer is one epoch of a transactional id.
type producer struct {
	id    int64
	epoch int16
}

// lastTransaction is what the coordinator knows of a transactional id. It is zero for a new one.
type lastTransaction struct {
	producer
	state     string
	startedAt int64
	// isMending is set for one that is to commit what another left hanging.
	isMending bool
}

// fence takes the key group's transactional id from any other owner. It fails if it had to mend
// a transaction, since the markers for that can be skipped too, which the next worker will see.
func (w *worker) fence() error {
	ctx, cancel := context.WithTimeout(w.stopping, transactionTimeout)
	defer cancel()
	if err := w.mendCommitted(ctx); err != nil {
		return err
	}
	id, epoch, err := w.client.ProducerID(ctx)
	if err != nil {
		return fmt.Errorf("taking the transactional id %s: %w", w.transactionalID(), err)
	}
	hanging, err := w.findHanging(ctx, id)
	if err != nil || len(hanging) == 0 {
		return err
	}
	return w.mend(ctx, producer{id, epoch}, hanging, kgo.TryAbort)
}

// mendCommitted returns nil once the transactional id may be taken.
func (w *worker) mendCommitted(ctx context.Context) error {
	var hanging offsets
	var suspect lastTransaction
	for {
		last, err := w.describeTransaction(ctx)
		switch {
		case err != nil:
			return fmt.Errorf("asking about the transactional id %s: %w", w.transactionalID(), err)
		case last.isMending:
			return w.mend(ctx, last.producer, offsets{}, kgo.TryCommit)
		case strings.HasPrefix(last.state, statePreparing):
			pause(ctx, 20*time.Millisecond)
		case last.state != stateCommitted:
			return nil
		case last == suspect: // so what was open is no later transaction of an owner that still runs
			return w.mend(ctx, last.producer, hanging, kgo.TryCommit)
		default:
			suspect = last
			hanging, err = w.findHanging(ctx, last.id)
			if err != nil || len(hanging) == 0 {
				return err
			}
		}
	}
}

func (w *worker) describeTransaction(ctx context.Context) (last lastTransaction, _ error) {
	err := whileSettling(ctx, func() error {
		request := kmsg.DescribeTransactionsRequest{TransactionalIDs: []string{w.transactionalID()}}
		response, err := request.RequestWith(ctx, w.client)
		if err != nil || len(response.TransactionStates) == 0 {
			return cmp.Or(err, errUnanswered)
		}
		found := response.TransactionStates[0]
		if err := kerr.ErrorForCode(found.ErrorCode); err != nil {
			return err
		}
		last = lastTransaction{producer: producer{found.ProducerID, found.ProducerEpoch}, state: found.State, startedAt: found.StartTimestamp}
		for _, topic := range found.Topics {
			last.isMending = last.isMending || found.State == stateOngoing && topic.Topic == w.config.definitionTopic()
		}
		return nil
	})
	if errors.Is(err, kerr.TransactionalIDNotFound) {
		err = nil
	}
	return last, err
}

// findHanging returns the partitions in which a producer's transaction is open, of all that the cluster writes to.
func (w *worker) findHanging(ctx context.Context, producerID int64) (_ offsets, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("checking how the last transaction ended, in the state, the exchange and the results: %w", err)
		}
	}()
	written, err := w.session.writtenPartitions(ctx)
	if err != nil {
		return nil, err
	}
	written[w.config.stateTopic()] = []int32{w.number}
	var ends offsets
	err = whileSettling(ctx, func() (err error) {
		ends, err = w.client.listOffsets(ctx, logEnd, written)
		return err
	})
	if err != nil {
		return nil, err
	}
	return w.client.findOpen(ctx, producerID, ends)
}

// mend gives the partitions a marker, by ending a transaction that has them and no records. It returns what has happened.
//
// One that commits has the definition's topic too. By that the next owner knows it, and finishes it if this one dies halfway.
func (w *worker) mend(ctx context.Context, p producer, hanging offsets, outcome kgo.TransactionEndTry) error {
	const lastClassicVersion = 4 // of EndTxn. It goes with adding partitions by a request, and every broker takes it
	versions := kversion.Stable()
	versions.SetMaxKeyVersion(kmsg.EndTxn.Int16(), lastClassicVersion)
	mender, err := w.config.newClient(kgo.MaxVersions(versions))
	if err != nil {
		return err
	}
	defer mender.close()
	event, partitions := "a broker left an aborted transaction hanging", hanging.partitions()
	if outcome == kgo.TryCommit {
		event, partitions[w.config.definitionTopic()] = "a broker left a committed transaction hanging", []int32{0}
	}
	if len(hanging) > 0 {
		event += " in " + strings.Join(slices.Sorted(maps.Keys(hanging)), ", ")
	}
	if err := mender.endEmptyTransaction(ctx, w.transactionalID(), p, partitions, outcome); err != nil {
		return fmt.Errorf("%s, which could not be mended: %w", event, err)
	}
	return fmt.Errorf("%s, which has been mended", event)
}

func (c *client) endEmptyTransaction(ctx context.Context, id string, p producer, partitions map[string][]int32, outcome kgo.TransactionEndTry) error {
	add := kmsg.AddPartitionsToTxnRequest{TransactionalID: id, ProducerID: p.id, ProducerEpoch: p.epoch}
	for topic, indexes := range partitions {
		add.Topics = append(add.Topics, kmsg.AddPartitionsToTxnRequestTopic{Topic: topic, Partitions: indexes})
	}
	added, err := add.RequestWith(ctx, c)
	if err != nil {
		return err
	}
	for _, topic := range added.Topics {
		for _, answer := range topic.Partitions {
			if err := kerr.ErrorForCode(answer.ErrorCode); err != nil {
				return fmt.Errorf("topic %s: %w", topic.Topic, err)
			}
		}
	}
	end := kmsg.EndTxnRequest{TransactionalID: id, ProducerID: p.id, ProducerEpoch: p.epoch, Commit: bool(outcome)}
	ended, err := end.RequestWith(ctx, c)
	if err != nil {
		return err
	}
	return kerr.ErrorForCode(ended.ErrorCode)
}

// awaitMarkers returns nil once each partition has that of the transaction which wrote the records.
func (c *client) awaitMarkers(ctx context.Context, records []*kgo.Record) (err error) {
	open := offsets{}
	for _, r := range records {
		open.set(r.Topic, r.Partition, max(open[r.Topic][r.Partition], r.Offset+1))
	}
	for began := time.Now(); time.Since(began) < patience; {
		open, err = c.findOpen(ctx, records[0].ProducerID, open)
		if err != nil || len(open) == 0 {
			return err
		}
	}
	return fmt.Errorf("the brokers have not ended the last transaction in %s", strings.Join(slices.Sorted(maps.Keys(open)), ", "))
}

// findOpen returns those of the ends before which a producer's transaction is open. It waits a moment for markers that are under way.
//
// The stable end of a partition says cheaply that nobody's is open. Only where that lags are the producers listed.
func (c *client) findOpen(ctx context.Context, producerID int64, ends offsets) (offsets, error) {
	const firstWait, lastWait = 10 * time.Millisecond, 80 * time.Millisecond
	var denial error
	for wait := firstWait; pause(ctx, wait); wait = min(2*wait, lastWait) {
		stable, err := c.listOffsets(ctx, stableEnd, ends.partitions())
		if err != nil {
			return nil, err
		}
		ends = ends.beyond(stable)
		if len(ends) == 0 {
			return nil, nil
		}
		if wait < lastWait {
			continue
		}
		open, err := c.describeOpen(ctx, producerID, ends)
		if !errors.Is(err, kerr.TopicAuthorizationFailed) {
			return open, err
		}
		denial = fmt.Errorf("a transaction stays open, and it takes the right Read to see whose it is: %w", err)
	}
	return nil, cmp.Or(denial, ctx.Err())
}

func (c *client) describeOpen(ctx context.Context, producerID int64, ends offsets) (offsets, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var request kmsg.DescribeProducersRequest
	unanswered := 0
	for topic, indexes := range ends.partitions() {
		request.Topics = append(request.Topics, kmsg.DescribeProducersRequestTopic{Topic: topic, Partitions: indexes})
		unanswered += len(indexes)
	}
	response, err := request.RequestWith(ctx, c)
	if err != nil {
		return nil, err
	}
	open := offsets{}
	for _, topic := range response.Topics {
		for _, answer := range topic.Partitions {
			if err := kerr.ErrorForCode(answer.ErrorCode); err != nil {
				return nil, fmt.Errorf("topic %s, partition %d: %w", topic.Topic, answer.Partition, err)
			}
			unanswered--
			end := ends[topic.Topic][answer.Partition]
			for _, p := range answer.ActiveProducers {
				if p.ProducerID == producerID && 0 <= p.CurrentTxnStartOffset && p.CurrentTxnStartOffset < end {
					open.set(topic.Topic, answer.Partition, end)
				}
			}
		}
	}
	if unanswered > 0 {
		return nil, errUnanswered
	}
	return open, nil
}
