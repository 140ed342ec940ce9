package cluster

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirsql/weir/internal/stream"
)

const (
	recordsPerBatch = 1024
	// mostLeadBytes is how much a partition may be read beyond the time of the slowest, since the key groups must hold all that.
	mostLeadBytes = 8 << 20
)

// input is a partition that the task reads.
type input struct {
	id        partitionID
	topic     string
	partition int32
	next      int64
	// lead has the batches that lie beyond the slowest partition's time, and leadBytes their size.
	lead      []batchTime
	leadBytes int
	isPaused  bool
	pace      pace
	// quietSince is when it last gave records, or was not expected to.
	quietSince time.Time
}

type batchTime struct {
	reached int64
	bytes   int
}

// openInputs has the key group wait for all the partitions of a survey, and begins to read those of its own that are new.
func (w *worker) openInputs(found *survey, committed []position) error {
	if group := w.share.Group; group != nil {
		for id := range found.ends {
			group.Await(id)
		}
	}
	for _, p := range committed { // the survey may not know of them all yet
		w.share.Dealer(p.partition).SetLead(p.clockLead)
		if err := w.openInput(p.partition, p.next); err != nil {
			return err
		}
	}
	for id := range found.ends {
		topic, partition := w.config.partitionOf(id)
		if w.inputs[id] != nil || w.session.defined.groupOf(partition) != int(w.number) {
			continue
		}
		if err := w.openInput(id, w.session.defined.Starts[topic][partition]); err != nil {
			return err
		}
	}
	return nil
}

func (w *worker) openInput(id partitionID, next int64) error {
	in := &input{id: id, quietSince: time.Now()}
	in.topic, in.partition = w.config.partitionOf(id)
	start, err := w.client.offsetOf(w.stopping, logStart, in.topic, in.partition)
	if err != nil {
		return err
	}
	if next < start {
		w.config.Note("times that Kafka had deleted records before they were read",
			fmt.Errorf("topic %s, partition %d: offsets %d to %d", in.topic, in.partition, next, start-1))
	}
	in.next, w.inputs[id], w.hasRead = max(next, start), in, true
	w.client.readFrom(in.topic, in.partition, in.next)
	return w.share.Push(id, nil, in.next, w.awaitTable)
}

func (w *worker) openExchange() error {
	if w.share.Group == nil {
		return nil
	}
	topic := w.config.exchangeTopic()
	start, err := w.client.offsetOf(w.stopping, logStart, topic, w.number)
	if err != nil {
		return err
	}
	if start > w.exchangeNext {
		return fmt.Errorf("topic %s has lost rows that were not read; %s", topic, startAfresh)
	}
	w.client.readFrom(topic, w.number, w.exchangeNext)
	return nil
}

func (w *worker) take(fetched kgo.FetchTopicPartition) error {
	if fetched.Topic == w.config.exchangeTopic() {
		return w.receive(fetched.Records)
	}
	in := w.inputs[w.config.idOf(fetched.Topic, fetched.Partition)]
	for records := range slices.Chunk(fetched.Records, recordsPerBatch) {
		if err := w.read(in, records); err != nil {
			return err
		}
	}
	return nil
}

func (w *worker) read(in *input, records []*kgo.Record) error {
	bytes := 0
	for _, r := range records {
		if r.Offset >= in.next && !r.Attrs.IsControl() {
			w.records = append(w.records, r)
			bytes += len(r.Value)
		}
	}
	in.next = max(in.next, records[len(records)-1].Offset+1)
	w.messages = w.config.Messages(w.messages, w.records)
	w.batch = w.node.Inputs(w.batch, w.messages, w.share)
	w.tellPace(in, time.Now())
	err := w.share.Push(in.id, w.batch, in.next, w.awaitTable)
	w.records, w.messages, w.batch = emptied(w.records), emptied(w.messages), emptied(w.batch)
	w.hasRead, in.quietSince = true, time.Now()
	w.readBytes += bytes
	if w.clock.merges {
		in.lead = append(in.lead, batchTime{w.share.Dealer(in.id).Reached(), bytes})
		in.leadBytes += bytes
	}
	return err
}

// passGaps moves on each partition that has no more records before its end, which would hold time up for good.
func (w *worker) passGaps(latest *survey) error {
	isBusy := w.isFull() || w.pending.isFull()
	for _, in := range w.inputs {
		if isBusy || in.isPaused || in.next >= latest.ends[in.id] {
			in.quietSince = time.Now()
		}
		if time.Since(in.quietSince) < longestQuiet {
			continue
		}
		next, err := w.config.passGap(w.stopping, w.client, in.topic, in.partition, in.next)
		in.quietSince = time.Now()
		if err == nil && next > in.next {
			in.next, w.hasRead = next, true
			err = w.share.Push(in.id, nil, next, w.awaitTable)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func emptied[T any](list []T) []T {
	clear(list)
	return list[:0]
}

// awaitTable waits out the outage of a remote table, and reports whether to ask again. It is told nil once that is over.
func (w *worker) awaitTable(outage error) bool {
	w.update(func() { w.holdUp = outage })
	return outage == nil || pause(w.stopping, time.Second)
}

// exchangeKey is that of each record which a key group sends to another.
func exchangeKey(sender int32) []byte { return binary.AppendUvarint([]byte{format}, uint64(sender)) }

func (w *worker) receive(records []*kgo.Record) error {
	now := time.Now()
	for _, r := range records {
		if r.Offset < w.exchangeNext {
			continue
		}
		if !r.Attrs.IsControl() {
			sender, err := senderOf(r.Key, w.session.defined.KeyGroups)
			if err != nil {
				return fmt.Errorf("topic %s, offset %d: %w", r.Topic, r.Offset, err)
			}
			w.share.Group.Receive(now, sender, r.Value)
			w.hasReceived = true
			w.readBytes += len(r.Value)
		}
		w.exchangeNext = r.Offset + 1
	}
	return nil
}

func senderOf(key []byte, groups int) (int, error) {
	if len(key) > 0 && key[0] == format {
		if sender, n := binary.Uvarint(key[1:]); n > 0 && sender < uint64(groups) {
			return int(sender), nil
		}
	}
	return 0, errors.New("the record is not Weir's, or is a later release's")
}

// holdBackLeaders pauses the partitions that are far ahead of the slowest, and resumes those that it has caught up with.
func (w *worker) holdBackLeaders() {
	if !w.clock.merges {
		return
	}
	slowest, _ := w.share.Group.Span()
	for _, in := range w.inputs {
		for len(in.lead) > 0 && in.lead[0].reached <= slowest {
			in.leadBytes -= in.lead[0].bytes
			in.lead = in.lead[1:]
		}
		isAhead := in.leadBytes >= mostLeadBytes
		switch {
		case isAhead == in.isPaused:
		case isAhead:
			w.client.PauseFetchPartitions(map[string][]int32{in.topic: {in.partition}})
		default:
			w.client.ResumeFetchPartitions(map[string][]int32{in.topic: {in.partition}})
		}
		in.isPaused = isAhead
	}
}

// messagesFor returns those of the outputs that take a branch.
func messagesFor(branch stream.Branch, outputs []stream.Output) (messages []stream.Message) {
	for i := range outputs {
		if branch.Takes(&outputs[i]) {
			messages = append(messages, outputs[i].Message)
		}
	}
	return messages
}
