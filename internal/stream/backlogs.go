package stream

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/weirsql/weir/components/metrics"
	"github.com/weirsql/weir/internal/statedir"
)

const backlogPrefix = "backlog-"

// Backlogs hold a job's messages for the nodes that have failed them, or that linger: one queue for each such node, and one of dead letters.
// While a node has a backlog, its later messages join that, so they keep their order and hold up no other node.
//
// Its lock is its own, and may be taken while the job's is held.
type Backlogs struct {
	*monitor
	log *Log
	// checkLog returns nil if the job's log has all that caused its messages.
	checkLog func() error

	config *Config
	folder *folder
	// dir is nil until the folder is needed.
	dir    *statedir.Dir
	byName map[string]*backlog
	dead   deadLetters
	// busy counts the backlogs that are not empty, so that most messages need not take the lock.
	busy atomic.Int32
	// inMemory is how many bytes are charged to the budget.
	inMemory int64

	// No letter is tried while paused. Once sealed, no sender waits for room.
	paused, sealed, closed bool
	// flushes counts those who wait for the backlogs to empty. No letter lingers meanwhile.
	flushes int
	// gaveUp is set if a wait for the backlogs to empty has ended in vain, and none has moved since.
	gaveUp                     bool
	progress, failed, repeated int64
}

func newBacklogs(log *Log, checkLog func() error) *Backlogs {
	s := &Backlogs{monitor: newMonitor(), log: log, checkLog: checkLog, byName: map[string]*backlog{}}
	s.dead = deadLetters{letters: &letters{name: deadLettersName}, poll: alarm{monitor: s.monitor, work: s.obeyRequests}}
	return s
}

func backlogName(to Address) string {
	if to.Chain == "" {
		return backlogPrefix + statedir.Escape(to.Node)
	}
	return backlogPrefix + statedir.Escape(to.Chain) + "." + statedir.Escape(to.Node)
}

// Diverts returns nil if a message may go to a node now. Otherwise the node has a backlog
// which the message must join, through Hold, and the error says why it has one.
func (s *Backlogs) Diverts(to Address) error {
	if s.busy.Load() == 0 {
		return nil
	}
	s.Lock()
	defer s.Unlock()
	b := s.byName[backlogName(to)]
	if b == nil || b.length() == 0 {
		return nil
	}
	if b.fault == nil {
		return errors.New("it waits behind earlier messages that the node has failed")
	}
	return fmt.Errorf("it waits behind earlier messages that the node has failed: %w", b.fault)
}

// Hold puts a letter in its node's backlog. failure is the node's, or nil if the letter was diverted or is to linger.
// If there is no room it waits: until there is, or until the letter is first and has been delivered from memory.
// It keeps nothing of the letter once it has returned.
//
// Call delivered if the node takes the message after all, as one that has only been slow may.
// The only error is [ErrStopped].
func (s *Backlogs) Hold(l *Letter, failure error) (delivered func(), err error) {
	l.HeldAt = time.Now()
	unlogged := s.checkLog()
	s.Lock()
	defer s.Unlock()
	if s.closed || s.config == nil {
		return nil, ErrStopped
	}
	if failure != nil {
		s.failed++
	}
	b := s.backlog(backlogName(l.To))
	if b.stored.marks.isRepeat(&l.Position) && b.length() > 0 {
		return func() {}, nil
	}
	w := b.join(l, failure)
	for !w.done {
		switch {
		case unlogged == nil && b.store(w):
		case s.closed:
			b.leave(w)
			return nil, ErrStopped
		default:
			s.wait(time.Now().Add(storageRetry))
			if unlogged != nil {
				s.unlocked(func() { unlogged = s.checkLog() })
			}
		}
	}
	return func() { b.accept(w.number) }, nil
}

func (s *Backlogs) backlog(name string) *backlog {
	b := s.byName[name]
	if b == nil {
		b = &backlog{Backlogs: s, stored: &letters{name: name}, retrier: retrier{pass: NewRun()}}
		s.byName[name] = b
	}
	return b
}

// push adds a letter to a queue if that leaves used under limit, and there is room on the disk or in the budget.
func (s *Backlogs) push(q *letters, l *Letter, used, limit int64) error {
	if s.dir == nil {
		dir, err := s.folder.acquire()
		if err != nil {
			return err
		}
		s.dir = dir
	}
	stores := s.config.Storage.Stores
	if s.folder.inMemory() {
		stores = nil
	}
	l.startsBatch = q.endsBatch
	record := l.encode(stores)
	size := int64(len(record))
	switch {
	case s.sealed: // what is under way at a stop is bounded, and has nowhere else to go
	case used > 0 && used+size > limit:
		return fmt.Errorf("it has reached its limit of %d bytes, which maxBacklogBytes sets", limit)
	case s.folder.inMemory() && used > 0 && size > s.config.Budget.spareBacklog():
		return errors.New("it has used its part of the memory, and has no disk")
	case size > s.dir.Spare():
		return errors.New("the disk is nearly full")
	}
	defer s.resized()
	return q.push(s.dir, l, record, s.config.Storage.Durability == Synced)
}

// storedBytes is the size of the backlogs, without the dead letters.
func (s *Backlogs) storedBytes() (bytes int64) {
	for _, b := range s.byName {
		bytes += b.stored.bytes
	}
	return bytes
}

// resized follows any change in the queues.
func (s *Backlogs) resized() {
	var busy int32
	for _, b := range s.byName {
		if b.length() > 0 {
			busy++
		}
	}
	s.busy.Store(busy)
	var inMemory int64
	if s.folder.inMemory() && !s.closed {
		inMemory = s.storedBytes() + s.dead.bytes
	}
	s.config.Budget.backlogged.Add(inMemory - s.inMemory)
	s.inMemory = inMemory
	s.changed.Broadcast()
}

func (s *Backlogs) report(err error) { s.log.Warnf("%v", err) }

// open reads what an earlier run has left. Call setPaused next, or forget.
func (s *Backlogs) open(c *Config, in *folder) error {
	s.Lock()
	defer s.Unlock()
	s.config, s.folder, s.paused = c, in, true
	if !in.exists() {
		return nil
	}
	dir, err := in.acquire()
	if err != nil {
		return err
	}
	s.dir = dir
	return s.readQueues()
}

// readQueues opens those in the directory that are not open yet.
func (s *Backlogs) readQueues() error {
	defer s.resized()
	names, err := s.dir.Names()
	for _, name := range names {
		q := s.dead.letters
		if strings.HasPrefix(name, backlogPrefix) {
			q = s.backlog(name).stored
		}
		if name == q.name && q.queue == nil && err == nil {
			err = q.open(s.dir, s.report)
		}
	}
	return err
}

// forget undoes open.
func (s *Backlogs) forget() {
	s.Lock()
	defer s.Unlock()
	s.releaseFolder()
	clear(s.byName)
	s.dead.letters = &letters{name: deadLettersName}
	s.resized()
	s.config = nil
}

func (s *Backlogs) releaseFolder() {
	for _, b := range s.byName {
		b.stored.close()
	}
	s.dead.close()
	if s.dir != nil {
		s.dir = nil
		s.folder.release()
	}
}

// setPaused starts what is due when a pause ends.
func (s *Backlogs) setPaused(paused bool) {
	s.Lock()
	defer s.Unlock()
	s.paused = paused
	if !paused {
		s.retryNow()
	}
}

// retryNow cuts every backlog's wait short.
func (s *Backlogs) retryNow() {
	for _, b := range s.byName {
		b.nextTry = never
		b.start()
	}
	s.watchRequests()
	s.changed.Broadcast()
}

// reconfigure follows a reload, and moves the letters if the folder has changed. If they cannot be moved, they stay.
func (s *Backlogs) reconfigure(c *Config, in *folder) {
	s.Lock()
	defer s.Unlock()
	s.config = c
	if in != s.folder {
		if err := s.moveTo(in); err != nil {
			s.log.Warnf("its backlogs stay where they were, since they cannot be moved: %v", err)
		}
	}
	s.retryNow()
}

func (s *Backlogs) moveTo(in *folder) error {
	if s.storedBytes()+s.dead.bytes == 0 && !in.exists() {
		s.releaseFolder()
		for _, b := range s.byName {
			b.stored.queue = nil
		}
		s.dead.queue, s.folder = nil, in
		return nil
	}
	dir, err := in.acquire()
	if err != nil {
		return err
	}
	queues := []**letters{&s.dead.letters}
	for _, b := range s.byName {
		queues = append(queues, &b.stored)
	}
	copies := make([]*letters, len(queues))
	for i, q := range queues {
		copies[i], err = (*q).copyTo(dir, s.report)
		copies[i].close()
		if err != nil {
			in.release()
			return err
		}
	}
	for i, q := range queues {
		if err := (*q).erase(); err != nil {
			s.log.Warnf("the old copy of a backlog could not be removed: %v", err)
		}
		*q = copies[i]
	}
	s.releaseFolder()
	for _, b := range s.byName {
		b.renumber()
	}
	s.folder, s.dir = in, dir
	return s.readQueues()
}

// IsClosed reports whether the job has stopped, so that Hold would fail.
func (s *Backlogs) IsClosed() bool {
	s.Lock()
	defer s.Unlock()
	return s.closed
}

// FoldersWithBacklogs returns the paths of the jobs' folders in a directory that have letters in a backlog.
func FoldersWithBacklogs(disk statedir.Disk, path string) (paths []string) {
	names := func(path string) []string {
		names, _ := statedir.At(disk, path).Names() // what is no folder has none
		return names
	}
	for _, job := range names(path) {
		folder := filepath.Join(path, job)
		hasLetters := func(name string) bool {
			return strings.HasPrefix(name, backlogPrefix) && len(names(filepath.Join(folder, name))) > 0
		}
		if slices.ContainsFunc(names(folder), hasLetters) {
			paths = append(paths, folder)
		}
	}
	return paths
}

func (s *Backlogs) onDisk() bool {
	s.Lock()
	defer s.Unlock()
	return s.folder != nil && !s.folder.inMemory()
}

// Rows counts those that wait in the backlogs.
func (s *Backlogs) Rows() (rows int) {
	s.Lock()
	defer s.Unlock()
	for _, b := range s.byName {
		rows += b.rows()
	}
	return rows
}

func (s *Backlogs) isEmpty() bool { return s.busy.Load() == 0 && s.dead.toResend == 0 }

// beginFlush cuts every linger short until end is called.
func (s *Backlogs) beginFlush() (end func()) {
	s.flushes++
	s.changed.Broadcast()
	return func() { s.flushes-- }
}

// awaitEmpty reports whether the backlogs emptied, with no longer than patience between two letters.
func (s *Backlogs) awaitEmpty(patience time.Duration) bool {
	s.Lock()
	defer s.Unlock()
	defer s.beginFlush()()
	if !s.isEmpty() {
		s.retryNow()
	}
	for !s.isEmpty() && !s.closed {
		before := s.progress
		if !s.waitUntil(time.Now().Add(patience), func() bool { return s.progress != before || s.isEmpty() || s.closed }) {
			s.gaveUp = true
			return false
		}
	}
	return s.isEmpty()
}

// awaitBriefly gives backlogs that outlive a stop a little time, unless their nodes are away.
func (s *Backlogs) awaitBriefly() {
	s.Lock()
	defer s.Unlock()
	defer s.beginFlush()()
	s.waitUntil(time.Now().Add(mostSilence), func() bool {
		return s.closed || s.dead.toResend == 0 && !s.any(func(b *backlog) bool { return b.length() > 0 && !b.isAway() })
	})
}

func (s *Backlogs) any(is func(*backlog) bool) bool {
	for _, b := range s.byName {
		if is(b) {
			return true
		}
	}
	return false
}

// awaitQuiet gives the attempts that are under way a chance to end.
func (s *Backlogs) awaitQuiet(deadline time.Time) {
	s.Lock()
	defer s.Unlock()
	s.waitUntil(deadline, func() bool { return !s.any(func(b *backlog) bool { return b.trying }) })
}

// seal lets every sender that waits for room go on, because the job is stopping.
func (s *Backlogs) seal() {
	s.Lock()
	defer s.Unlock()
	s.sealed = true
	s.changed.Broadcast()
}

// close returns the rows that are lost. Backlogs in memory get a last chance first.
func (s *Backlogs) close(quietBy time.Time) (lost int64) {
	s.Lock()
	lastChance := s.folder.inMemory() && !s.gaveUp
	s.Unlock()
	if lastChance {
		s.awaitEmpty(mostSilence)
	} else if s.onDisk() {
		s.setPaused(true)
		s.awaitQuiet(quietBy)
	}
	s.Lock()
	defer s.Unlock()
	s.closed = true
	s.dead.poll.stop()
	if s.folder.inMemory() {
		lost = s.noteLosses()
	}
	s.releaseFolder()
	s.resized()
	return lost
}

func (s *Backlogs) noteLosses() (lost int64) {
	for _, b := range s.byName {
		if b.length() > 0 {
			lost += int64(b.rows())
			s.log.Warnf("abandoned %d rows in %d messages, which the node has no disk for: %v", b.rows(), b.length(), b.describe())
		}
	}
	if count := s.dead.count(); count > 0 {
		s.log.Warnf("%d dead letters are gone, since the node has no disk for them", count)
	}
	return lost
}

func (s *Backlogs) addTo(figures *metrics.Node) {
	s.Lock()
	defer s.Unlock()
	figures.DeliveriesFailed += s.failed
	figures.DeliveriesRepeated += s.repeated
	figures.DeadLetters, figures.DeadLettered = s.dead.count(), s.dead.total
	var faults []error
	for _, name := range slices.Sorted(maps.Keys(s.byName)) {
		b := s.byName[name]
		if b.length() == 0 {
			continue
		}
		figures.BacklogRows += b.rows()
		figures.BacklogBytes += b.stored.bytes
		if !b.oldest.IsZero() {
			figures.BacklogAge = max(figures.BacklogAge, time.Since(b.oldest))
		}
		if b.isAway() || b.blocked != nil || b.unburied != nil {
			faults = append(faults, b.describe())
		}
	}
	figures.QueueDepth += figures.BacklogRows
	figures.Fault = errors.Join(append(faults, figures.Fault)...)
}
