package cluster

import (
	"cmp"
	"context"
	"errors"
	"time"
)

const surveyInterval, topicsInterval = 200 * time.Millisecond, time.Second

// survey has where each partition of the input ended, at some moment after it was asked. It never changes.
type survey struct {
	askedAt time.Time
	ends    map[partitionID]int64
}

func (s *session) survey(ctx context.Context) error {
	next := &survey{askedAt: time.Now(), ends: map[partitionID]int64{}}
	ends, err := s.admin.listOffsets(ctx, stableEnd, *s.partitions.Load())
	if err != nil {
		return err
	}
	for topic, partitions := range ends {
		for partition, end := range partitions {
			next.ends[s.config.idOf(topic, partition)] = end
		}
	}
	s.latest.Store(next)
	for _, t := range s.heldTasks() {
		signal(t.surveyed)
	}
	return nil
}

func (s *session) keepSurveying(ctx context.Context) {
	for pause(ctx, surveyInterval) {
		err := s.survey(ctx)
		if err != nil {
			err = cmp.Or(ping(ctx, s.admin), err)
		}
		s.setFault(&s.surveyFault, err)
	}
}

func (s *session) findPartitions(ctx context.Context) error {
	partitions, err := s.defined.inputPartitions(ctx, s.admin)
	if err == nil {
		s.partitions.Store(&partitions)
	}
	return err
}

// watchTopics finds the partitions that are added. It returns once the session must end.
func (s *session) watchTopics(ctx context.Context) error {
	for pause(ctx, topicsInterval) {
		err := ping(ctx, s.admin)
		if err == nil {
			err = s.findPartitions(ctx)
		}
		if errors.Is(err, errRemade) {
			return err
		}
		s.setFault(&s.topicsFault, err)
	}
	return nil
}
