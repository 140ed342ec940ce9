package cluster

import (
	"context"
	"maps"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirsql/weir/components/metrics"
)

const rosterInterval = time.Second

// roster is what the consumer group knows of all the members. It is only shown, and never changes.
type roster struct {
	holders   map[int32]string
	committed offsets
}

func (s *session) keepRoster(ctx context.Context) {
	for pause(ctx, rosterInterval) {
		asking, cancel := context.WithTimeout(ctx, patience)
		s.publishOffsets(asking, s.heldTasks())
		committed, err := s.admin.groupOffsets(asking, s.config.Name, *s.partitions.Load())
		if err == nil {
			s.roster.Store(&roster{holders: s.askForHolders(asking), committed: committed})
		}
		cancel()
	}
}

func (s *session) askForHolders(ctx context.Context) map[int32]string {
	request := kmsg.NewPtrDescribeGroupsRequest()
	request.Groups = []string{s.config.Name}
	response, err := request.RequestWith(ctx, s.admin)
	if err != nil || len(response.Groups) == 0 {
		return nil
	}
	holders := map[int32]string{}
	for _, member := range response.Groups[0].Members {
		var assignment kmsg.ConsumerMemberAssignment
		_ = assignment.ReadFrom(member.MemberAssignment) // there is none during a rebalance
		for _, topic := range assignment.Topics {
			for _, number := range topic.Partitions {
				holders[number] = member.ClientID
			}
		}
	}
	return holders
}

// publishOffsets copies to the group what the tasks have committed: the input's offsets for tools that show lag, and
// where each state begins, so that a restore need not read what came before. Nothing is lost if that fails.
func (s *session) publishOffsets(ctx context.Context, tasks []*task) {
	now := offsets{}
	for _, t := range tasks {
		t.addOffsets(now)
	}
	if len(now) == 0 || maps.EqualFunc(now, s.published, maps.Equal) {
		return
	}
	due := map[string]map[int32]kgo.EpochOffset{}
	for topic, partitions := range now {
		due[topic] = map[int32]kgo.EpochOffset{}
		for partition, offset := range partitions {
			due[topic][partition] = kgo.EpochOffset{Epoch: -1, Offset: offset}
		}
	}
	s.group.CommitOffsetsSync(ctx, due, func(_ *kgo.Client, _ *kmsg.OffsetCommitRequest, response *kmsg.OffsetCommitResponse, err error) {
		if err != nil {
			return
		}
		for _, topic := range response.Topics {
			for _, answer := range topic.Partitions {
				if answer.ErrorCode != 0 {
					return
				}
			}
		}
		s.published = now
	})
}

func (s *session) keyGroups() []metrics.KeyGroup {
	known, own := s.roster.Load(), offsets{}
	groups := make([]metrics.KeyGroup, s.defined.KeyGroups)
	for number := range groups {
		groups[number] = metrics.KeyGroup{Number: number, Member: known.holders[int32(number)]}
	}
	for _, t := range s.heldTasks() {
		group := &groups[t.number]
		group.Member, group.IsOwn, group.Restored = s.name, true, t.restored()
		t.addOffsets(own)
	}
	for id, end := range s.latest.Load().ends {
		topic, partition := s.config.partitionOf(id)
		read := max(s.defined.Starts[topic][partition], known.committed[topic][partition], own[topic][partition])
		groups[s.defined.groupOf(partition)].Lag += max(end-read, 0)
	}
	return groups
}
