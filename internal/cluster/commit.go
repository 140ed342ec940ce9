package cluster

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirsql/weir/internal/stream"
)

const (
	// transactionTimeout is how long the brokers keep a transaction open whose key group has found no new owner.
	transactionTimeout = time.Minute
	// slowCommit is how long one may take before that is a fault.
	slowCommit = 15 * time.Second
	// trimInterval is how often the exchange is rid of what has been read.
	trimInterval = 30 * time.Second
)

var errSlowCommit = errors.New("the brokers do not finish a commit, as when a partition of the state, the exchange or the results has no leader")

func (w *worker) transactionalID() string { return fmt.Sprintf("%s.%d", w.config.Name, w.number) }

func (w *worker) producing() []kgo.Opt {
	return []kgo.Opt{
		kgo.TransactionalID(w.transactionalID()), kgo.TransactionTimeout(transactionTimeout),
		kgo.RecordPartitioner(partitioner{w.config}),
		kgo.ProducerBatchMaxBytesFn(func(topic string) int32 {
			if limit, isKnown := w.batchLimits.Load(topic); isKnown {
				return int32(limit.(int))
			}
			return 3 * chunkBytes
		}),
	}
}

// partitioner leaves the records of the cluster's own topics where they are put, and deals results as the Kafka sink does.
type partitioner struct{ config *Config }

func (p partitioner) ForTopic(topic string) kgo.TopicPartitioner {
	if p.config.isOwn(topic) {
		return kgo.ManualPartitioner().ForTopic(topic)
	}
	const stickyBytes = 64 << 10
	return kgo.UniformBytesPartitioner(stickyBytes, true, true, nil).ForTopic(topic)
}

// transaction is all that a task has done since the one before.
type transaction struct {
	header
	frame        []byte
	isCheckpoint bool
	// chunks are the frame's records, and others the tombstones and the parcels.
	chunks, others []*kgo.Record
	// given are all its outputs, and kept those that a branch is to get after the commit.
	given, kept []stream.Output
	trims       bool
}

// commit seals a transaction and starts to send it. None may be under way. Until it ends, the state log is its own.
func (w *worker) commit() error {
	t, err := w.seal()
	if err != nil {
		return err
	}
	outcome := make(chan error, 1)
	w.committing = outcome
	w.update(func() { w.sendingSince = w.sealedAt })
	go func() {
		defer func() {
			if cause := recover(); cause != nil {
				outcome <- fmt.Errorf("a commit panicked: %v", cause)
			}
		}()
		outcome <- w.send(t)
	}()
	return nil
}

func (w *worker) seal() (t *transaction, err error) {
	now, group := time.Now(), w.share.Group
	t = &transaction{given: w.share.TakeOutputs(), trims: w.exchangeNext > 0 && !now.Truncate(trimInterval).Equal(w.sealedAt.Truncate(trimInterval))}
	w.sealedAt, w.hasRead, w.hasReceived, w.readBytes = now, false, false, 0
	changedBytes := 0
	for i := range t.given {
		w.sequence++
		w.pending.number(&t.given[i], w.sequence)
		if w.pending.keeps(&t.given[i]) {
			t.kept = append(t.kept, t.given[i])
			changedBytes += len(t.given[i].Data)
		}
	}
	if group != nil {
		t.others = w.takeParcels()
		changedBytes += group.ChangedBytes()
	}
	t.isCheckpoint = w.log.wantsCheckpoint(changedBytes)
	t.exchangeNext, t.sequence = w.exchangeNext, w.sequence
	for _, in := range w.inputs {
		t.positions = append(t.positions, position{in.id, in.next, w.share.Dealer(in.id).Lead()})
	}
	slices.SortFunc(t.positions, func(a, b position) int { return cmp.Compare(a.partition, b.partition) })
	w.pending.describe(&t.header, t.isCheckpoint)
	t.outputs = append(t.outputs, t.kept...)
	t.frame, err = encodeFrame(&t.header, w.share.Stores(), func(body io.Writer) error {
		switch {
		case group == nil:
			return nil
		case t.isCheckpoint:
			return group.Snapshot(body)
		}
		return group.TakeChanges(body)
	})
	chunks, tombstones := w.log.append(t.frame, t.isCheckpoint)
	for _, r := range slices.Concat(chunks, tombstones) {
		r.Topic, r.Partition = w.config.stateTopic(), w.number
	}
	t.chunks, t.others = chunks, append(t.others, tombstones...)
	return t, err
}

func (w *worker) takeParcels() (records []*kgo.Record) {
	group, topic, key := w.share.Group, w.config.exchangeTopic(), exchangeKey(w.number)
	group.TakeParcels(func(to int, parcel []byte) {
		for piece := range slices.Chunk(bytes.Clone(parcel), chunkBytes) {
			records = append(records, &kgo.Record{Topic: topic, Partition: int32(to), Key: key, Value: piece})
		}
	})
	w.session.exchanged.Add(group.Exchanged() - w.exchanged)
	w.exchanged = group.Exchanged()
	return records
}

// send commits a transaction. After an error nobody knows whether it has, so the worker must end.
func (w *worker) send(t *transaction) error {
	results, err := w.render(t.given)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(w.ctx, transactionTimeout)
	defer cancel()
	defer context.AfterFunc(ctx, w.client.close)() // the client waits for ever for a record that a broker may have
	if err := w.declareTopics(ctx, results); err != nil {
		return err
	}
	if err := w.client.BeginTransaction(); err != nil {
		return fmt.Errorf("beginning a transaction: %w", err)
	}
	records := slices.Concat(t.chunks, t.others, results)
	for _, produced := range w.client.ProduceSync(ctx, records...) {
		if produced.Err != nil {
			return fmt.Errorf("writing to topic %s: %w", produced.Record.Topic, produced.Err)
		}
	}
	if err := w.client.EndTransaction(ctx, kgo.TryCommit); err != nil {
		return fmt.Errorf("committing: %w", err)
	}
	w.afterCommit(t)
	if err := w.client.awaitMarkers(ctx, records); err != nil {
		return fmt.Errorf("after a commit: %w", err)
	}
	return w.declareQuery(ctx)
}

// declareTopics tells the key group's later owners where to look for a transaction that hangs.
func (w *worker) declareTopics(ctx context.Context, results []*kgo.Record) error {
	for _, r := range results {
		if w.declared[r.Topic] {
			continue
		}
		err := w.session.ledger.amend(ctx, amendment{Results: r.Topic}, func(known amendments) bool { return known.results[r.Topic] })
		if err != nil {
			return err
		}
		w.declared[r.Topic] = true
	}
	return nil
}

// declareQuery tells the members that would join which query the key group's state has, once that is committed.
func (w *worker) declareQuery(ctx context.Context) error {
	if w.hasDeclaredQuery {
		return nil
	}
	w.hasDeclaredQuery = true
	identity := w.node.Split().Identity()
	return w.session.ledger.amend(ctx, amendment{Edit: identity, KeyGroup: w.number}, func(known amendments) bool {
		return bytes.Equal(w.session.defined.queryOf(w.number, known), identity)
	})
}

func (w *worker) render(outputs []stream.Output) (records []*kgo.Record, _ error) {
	for _, branch := range w.node.Branches() {
		if !branch.InTransaction {
			continue
		}
		rendered, err := w.node.Render(branch, messagesFor(branch, outputs))
		if err != nil {
			return nil, fmt.Errorf("node %s: %w", branch.To, err)
		}
		for i, r := range rendered {
			if i == 0 || r.Topic != rendered[i-1].Topic {
				w.batchLimits.Store(r.Topic, r.MaxBytes)
			}
			record := &kgo.Record{Topic: r.Topic, Key: r.Key, Value: r.Value}
			for pair := range slices.Chunk(r.Headers, 2) {
				record.Headers = append(record.Headers, kgo.RecordHeader{Key: pair[0], Value: []byte(pair[1])})
			}
			records = append(records, record)
		}
	}
	return records, nil
}

func (w *worker) afterCommit(t *transaction) {
	w.pending.add(t.kept)
	if t.isCheckpoint {
		w.log.start = t.chunks[0].Offset
	}
	w.log.next = t.chunks[len(t.chunks)-1].Offset + 1
	w.update(func() { w.positions, w.stateStart = t.positions, w.log.start })
	w.keepCopy(t.frame, t.isCheckpoint)
	if !t.trims {
		return
	}
	if err := w.client.deleteRecords(w.ctx, w.config.exchangeTopic(), w.number, t.exchangeNext); err != nil && w.ctx.Err() == nil {
		w.config.Note("times that records which have been read stayed in topic "+w.config.exchangeTopic(), err)
	}
}
