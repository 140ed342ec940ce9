package streamkafka

import (
	"encoding/hex"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirsql/weir/sources/internal/source"
)

const (
	// none is no offset. As a place to read from, it is the start of the log.
	none = -1
	// shortestRetention is how long any release of Kafka keeps an idle group's offsets by default.
	shortestRetention = 24 * time.Hour
	// mostSpans bounds the stretches of a partition that are remembered as other members'.
	mostSpans = 16
)

// position is what the member knows beyond the group's offsets: which records it has taken, and under which names.
type position struct {
	Cluster string                    `json:"cluster,omitempty"`
	Topics  map[string]*topicPosition `json:"topics,omitempty"`
}

type topicPosition struct {
	// ID is empty if the topic is missing, or the cluster is too old to have ids.
	ID string `json:"id,omitempty"`
	// Old counts the partitions that were there when the member first looked. All records of the others are new.
	Old        int32               `json:"old,omitempty"`
	Partitions map[int32]*progress `json:"partitions,omitempty"`
}

// point is the offset of the next record, and the leader's epoch at the one before it.
type point struct {
	Offset int64 `json:"offset"`
	Epoch  int32 `json:"epoch"`
}

func pointAt(offset int64) point { return point{offset, none} }

// span is the offsets from one up to another.
type span struct {
	From int64 `json:"from"`
	To   int64 `json:"to"`
}

// progress is how far the member has come in one lane of a partition. A new lane begins whenever the offsets go back.
type progress struct {
	Lane string `json:"lane"`
	// From is as far back as a rewind goes, and Others are the later records that other members took, in order.
	From   int64  `json:"from"`
	Others []span `json:"others,omitempty"`
	// Remade is set if the topic has been deleted and made again since.
	Remade bool `json:"remade,omitempty"`
	// HeldAt is the hour in which the member last had the partition, in Unix seconds.
	HeldAt int64 `json:"heldAt"`
	// Next follows the last record that the chain has taken.
	Next point `json:"next"`
	// Offered is the offset that the group is to have, and Committed the last that it is known to have had.
	// One that is not between them is someone else's doing.
	Offered   point `json:"offered"`
	Committed int64 `json:"committed"`
}

// newProgress starts a lane at the group's offset.
func newProgress(committed point) *progress {
	return &progress{Lane: source.NewLane(), From: committed.Offset, Next: committed, Offered: committed, Committed: committed.Offset}
}

// restart begins a new lane before the group's offset, which is to follow.
func (p *progress) restart(offset int64) {
	committed := max(p.Committed, p.Offered.Offset)
	*p = *newProgress(pointAt(offset))
	p.Committed = committed
}

func (p *progress) isOwn(committed int64) bool {
	return min(p.Committed, p.Offered.Offset) <= committed && committed <= max(p.Committed, p.Offered.Offset)
}

// resume takes in the group's offset when the partition is assigned. It reports false if
// the lane cannot go on, because someone has moved the offset back or deleted it.
func (p *progress) resume(committed point, now time.Time) bool {
	hasExpired := committed.Offset == none && now.Sub(time.Unix(p.HeldAt, 0)) > shortestRetention
	switch {
	case p.Remade && committed.Offset != none && p.isOwn(committed.Offset):
		p.restart(0) // the offset is left from the former topic
	case p.Remade:
		return false
	case p.isOwn(committed.Offset), hasExpired:
		p.Committed = committed.Offset
	case committed.Offset < p.Committed:
		return false
	default:
		p.leaveToOthers(committed)
	}
	return true
}

// leaveToOthers notes that the group has gone on without this member.
func (p *progress) leaveToOthers(committed point) {
	taken := span{max(p.Next.Offset, p.Offered.Offset), committed.Offset}
	last := len(p.Others) - 1
	switch {
	case taken.From >= taken.To:
	case last >= 0 && p.Others[last].To == taken.From:
		p.Others[last].To = taken.To
	default:
		p.Others = append(p.Others, taken)
	}
	if len(p.Others) > mostSpans {
		p.From, p.Others = p.Others[0].To, slices.Delete(p.Others, 0, 1)
	}
	p.Offered, p.Committed = committed, committed.Offset
	p.moveTo(p.Next)
}

// moveTo makes the next record the first one from there on that is this member's.
func (p *progress) moveTo(next point) {
	if next.Offset < p.From {
		next = pointAt(p.From)
	}
	if others, found := p.othersAt(next.Offset); found {
		next = pointAt(others.To)
	}
	p.Next = next
}

func (p *progress) othersAt(offset int64) (span, bool) {
	for _, s := range p.Others {
		if s.From <= offset && offset < s.To {
			return s, true
		}
	}
	return span{}, false
}

func (p *progress) start() kgo.Offset {
	if p.Next.Offset == none {
		return kgo.NewOffset().AtStart()
	}
	return kgo.NewOffset().At(p.Next.Offset).WithEpoch(p.Next.Epoch)
}

// partition names one.
type partition struct {
	topic string
	index int32
}

// find returns nil for a partition that the member has never had.
func (p *position) find(id partition) *progress {
	if topic := p.Topics[id.topic]; topic != nil {
		return topic.Partitions[id.index]
	}
	return nil
}

// nextIn returns how far a lane had been taken, which is none if the position is from before that lane.
func (p *position) nextIn(id partition, lane string) point {
	if at := p.find(id); at != nil && at.Lane == lane {
		return at.Next
	}
	return pointAt(none)
}

func rewind(latest, earlier position) position {
	for name, topic := range latest.Topics {
		for index, at := range topic.Partitions {
			at.moveTo(earlier.nextIn(partition{name, index}, at.Lane))
		}
	}
	return latest
}

func (p *position) topic(name string) *topicPosition {
	if p.Topics == nil {
		p.Topics = map[string]*topicPosition{}
	}
	if p.Topics[name] == nil {
		p.Topics[name] = new(topicPosition)
	}
	topic := p.Topics[name]
	if topic.Partitions == nil {
		topic.Partitions = map[int32]*progress{}
	}
	return topic
}

// follow notes which cluster and which topics the names now stand for.
func (p *position) follow(metadata *kmsg.MetadataResponse) {
	if id := metadata.ClusterID; id != nil && *id != p.Cluster {
		*p = position{Cluster: *id}
	}
	for _, t := range metadata.Topics {
		if t.Topic == nil || t.ErrorCode != 0 && t.ErrorCode != kerr.UnknownTopicOrPartition.Code {
			continue
		}
		isKnown := p.Topics[*t.Topic] != nil
		topic, id := p.topic(*t.Topic), idOf(t)
		if !isKnown {
			topic.Old = int32(len(t.Partitions))
		}
		if id != "" && topic.ID != "" && id != topic.ID {
			topic.Old = 0
			for _, at := range topic.Partitions {
				at.Remade = true
			}
		}
		if id != "" {
			topic.ID = id
		}
	}
}

func idOf(t kmsg.MetadataResponseTopic) string {
	if t.ErrorCode != 0 || t.TopicID == [16]byte{} {
		return ""
	}
	return hex.EncodeToString(t.TopicID[:])
}
