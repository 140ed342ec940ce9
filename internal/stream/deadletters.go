package stream

import (
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/weirsql/weir/internal/secret"
	"github.com/weirsql/weir/internal/statedir"
	"github.com/weirsql/weir/internal/stream/journal"
)

const (
	deadLettersName = "dead-letters"
	// requestPoll is how often a job that has dead letters looks for a request about them.
	requestPoll = time.Second
)

// Request is what another process asks a job to do with its dead letters. It is the name of an empty file beside them.
type Request string

// The requests.
const (
	Resend Request = "resend"
	Drop   Request = "drop"
)

// deadLetters are the letters that a node keeps refusing. They have a quarter of the backlogs' room, on top of it.
type deadLetters struct {
	*letters
	// total counts all that there have been in this run.
	total int64
	// toResend is how many of the first are to go back to their backlogs, and resending is set while a goroutine does that.
	toResend  int
	resending bool
	poll      alarm
}

// Bury makes a dead letter of one that its node has refused for good, with no further attempt.
func (s *Backlogs) Bury(l *Letter, cause error) error {
	s.Lock()
	defer s.Unlock()
	if s.closed || s.config == nil {
		return ErrStopped
	}
	l.Error, l.HeldAt = secret.Hide(cause.Error()), time.Now()
	if err := s.bury(l); err != nil {
		return err
	}
	s.log.Note(fmt.Sprintf("messages that %q refuses, which are kept as dead letters", l.To), 1, cause)
	return nil
}

func (s *Backlogs) bury(l *Letter) error {
	if err := s.push(s.dead.letters, l, s.dead.bytes, s.config.MaxBacklogBytes/4); err != nil {
		return err
	}
	s.dead.total++
	s.watchRequests()
	return nil
}

// DeadLetters gives visit each one, oldest first. It holds nothing up.
func (s *Backlogs) DeadLetters(visit func(*Letter)) error {
	s.Lock()
	dir := s.dir
	s.Unlock()
	if dir == nil {
		return nil
	}
	return ReadDeadLetters(dir, visit)
}

// ReadDeadLetters is [Backlogs.DeadLetters] for a job's directory, which another process may be using.
func ReadDeadLetters(dir *statedir.Dir, visit func(*Letter)) error {
	var faults []error
	_, err := journal.ReadQueue(dir.Sub(deadLettersName), func(record []byte) {
		l, err := decodeLetter(record)
		if err != nil {
			faults = append(faults, err)
			return
		}
		visit(l)
	}, func(err error) { faults = append(faults, err) })
	return errors.Join(append(faults, err)...)
}

// ResendDeadLetters has each of them go to the end of its node's backlog, and returns how many they are.
func (s *Backlogs) ResendDeadLetters() int {
	s.Lock()
	defer s.Unlock()
	return s.resendDead()
}

func (s *Backlogs) resendDead() int {
	if s.closed {
		return 0
	}
	s.dead.toResend = s.dead.count()
	if !s.dead.resending && s.dead.toResend > 0 {
		s.dead.resending = true
		go s.resendAll()
	}
	return s.dead.toResend
}

func (s *Backlogs) resendAll() {
	s.Lock()
	defer s.Unlock()
	for s.dead.toResend > 0 && !s.closed {
		if err := s.resendFirst(); err != nil {
			s.log.Warnf("the dead letters were not all sent again: %v", err)
			break
		}
	}
	s.dead.toResend, s.dead.resending = 0, false
	s.resized()
}

// resendFirst does not wait for room: the backlog may itself be waiting for the room that this frees.
func (s *Backlogs) resendFirst() error {
	first, err := s.dead.first()
	if err != nil {
		return err
	}
	l := *first
	l.Error, l.Siblings, l.Position, l.HeldAt = "", nil, Position{}, time.Now()
	b := s.backlog(backlogName(l.To))
	if b.length() == 0 {
		b.to, b.oldest = l.To, l.HeldAt
	}
	if err := s.push(b.stored, &l, 0, 0); err != nil {
		return err
	}
	if len(b.waiting) > 0 { // it has come before them
		b.renumber()
	}
	b.nextTry = never
	b.start()
	s.dead.toResend--
	err = s.dead.pop()
	s.unlocked(func() {}) // a long list must not keep the lock from others
	return err
}

// DropDeadLetters deletes them, and returns how many they were.
func (s *Backlogs) DropDeadLetters() (int, error) {
	s.Lock()
	defer s.Unlock()
	return s.dropDead()
}

func (s *Backlogs) dropDead() (int, error) {
	count := s.dead.count()
	if s.closed || count == 0 {
		return 0, nil
	}
	s.dead.toResend = 0
	err := s.dead.erase()
	s.resized()
	s.retryNow()
	return count, err
}

func (s *Backlogs) watchRequests() {
	if s.dead.count() > 0 && !s.folder.inMemory() && !s.closed {
		s.dead.poll.ringWithin(requestPoll)
	}
}

func (s *Backlogs) obeyRequests() {
	defer s.watchRequests()
	if s.dir == nil {
		return
	}
	dir := s.dir.Sub(deadLettersName)
	if dir.Remove(string(Resend)) == nil {
		s.log.Warnf("%d dead letters are sent again, as was requested", s.resendDead())
	}
	if dir.Remove(string(Drop)) == nil {
		count, err := s.dropDead()
		s.log.Warnf("%d dead letters were dropped, as was requested", count)
		if err != nil {
			s.report(err)
		}
	}
}

// Ask leaves a request in the directory of a job that has dead letters. A running job obeys
// within a second, and any other at its next start. pending reports whether it is still to do so.
func Ask(dir *statedir.Dir, request Request) (pending func() bool, err error) {
	requests := dir.Sub(deadLettersName)
	file, err := requests.OpenFile(string(request), os.O_WRONLY|os.O_CREATE)
	if err != nil {
		return nil, err
	}
	return func() bool {
		_, exists := requests.Size(string(request))
		return exists
	}, file.Close()
}
