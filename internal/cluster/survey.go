package cluster

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"
)

const surveyInterval, topicsInterval = 200 * time.Millisecond, time.Second

// survey has where each partition of the input ended, at some moment after it was asked. There were no others after that moment. It never changes.
type survey struct {
	askedAt time.Time
	// ends count the records of open transactions, and those behind them: they are unread input too.
	ends map[partitionID]int64
	// followsOutage is set while producers may still be writing what they kept when the brokers were away.
	followsOutage bool
}

// outages finds them in the gaps between a member's surveys. It outlasts the tasks and the sessions that an outage ends.
type outages struct {
	answeredAt, recoveredAt time.Time
	// isAway is set if no broker has answered since answeredAt.
	isAway bool
}

// answer notes a survey's, and returns its followsOutage.
func (o *outages) answer(askedAt, now time.Time) bool {
	if o.isAway || !o.answeredAt.IsZero() && now.Sub(o.answeredAt) > longestGap {
		o.recoveredAt = now.Add(longestGap + recovery)
	}
	o.answeredAt, o.isAway = now, false
	return askedAt.Before(o.recoveredAt)
}

func (s *session) survey(ctx context.Context) error {
	next := &survey{askedAt: time.Now(), ends: map[partitionID]int64{}}
	ends, err := s.listEnds(ctx)
	if err != nil {
		return err
	}
	for topic, partitions := range ends {
		for partition, end := range partitions {
			next.ends[s.config.idOf(topic, partition)] = end
		}
	}
	next.followsOutage = s.outages.answer(next.askedAt, time.Now())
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

// listEnds finds the partitions that are added, too.
func (s *session) listEnds(ctx context.Context) (offsets, error) {
	for {
		listed := *s.partitions.Load()
		ends, err := s.admin.listOffsets(ctx, logEnd, listed)
		if err != nil {
			return nil, err
		}
		found, err := s.admin.describe(ctx, s.config.Topics...)
		if err != nil {
			return nil, err
		}
		partitions := partitionsOf(found, s.config.Topics)
		if maps.EqualFunc(partitions, listed, slices.Equal) {
			return ends, nil
		}
		s.partitions.Store(&partitions)
	}
}

// watchTopics returns once the session must end.
func (s *session) watchTopics(ctx context.Context) error {
	for pause(ctx, topicsInterval) {
		err := ping(ctx, s.admin)
		if err == nil {
			err = s.defined.checkTopics(ctx, s.admin)
		}
		if errors.Is(err, errRemade) {
			return err
		}
		s.setFault(&s.topicsFault, err)
	}
	return nil
}
