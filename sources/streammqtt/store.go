package streammqtt

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/weirsql/weir/internal/statedir"
	"github.com/weirsql/weir/internal/stream/journal"
)

// The files in the endpoint's folder. They are apart so that damage to the busy one does not cost the broker's session.
const (
	sessionFile = "session.json"
	ledgerFile  = "receipts"
)

// session is what the endpoint knows of its session on the broker.
type session struct {
	// GeneratedID is the client id if the configuration gives none.
	GeneratedID string `json:"generatedClientId"`
	// Name is the client id and the broker of the last connection, if the broker was to queue messages after it.
	Name string `json:"name,omitempty"`
	// Filters are all that the session may be subscribed to.
	Filters []string `json:"filters,omitempty"`
	// IsEnded is set from when the session is given up until the broker has been told.
	IsEnded bool `json:"ended,omitempty"`
}

// store holds what outlasts a connection: in the endpoint's folder, or else in memory.
type store struct {
	session session
	history *history

	// dir and ledger are nil in memory.
	dir    *statedir.Dir
	ledger *journal.Ledger
}

func newStore() *store {
	id := "weir" + rand.Text()[:16] // every broker takes up to 23 letters and digits
	return &store{session: session{GeneratedID: id}, history: newHistory()}
}

// openStore locks the endpoint's folder, if it has one, until the store is closed.
func (cl *client) openStore(ctx context.Context) (*store, error) {
	dir, err := cl.host.OpenFolder(ctx, "")
	if err != nil {
		return nil, err
	}
	if dir == nil {
		return cl.inMemory, nil
	}
	// An edit can give a running endpoint a folder, which then starts from what was in memory.
	s := &store{session: cl.inMemory.session, history: cl.inMemory.history, dir: dir}
	for _, load := range []func() error{s.loadSession, s.loadHistory} {
		err := load()
		if statedir.IsSetAside(err) {
			cl.host.Warnf("%v; the source goes on without it", err)
		} else if err != nil {
			s.close()
			return nil, fmt.Errorf("its state cannot be opened: %w", err)
		}
	}
	cl.inMemory = newStore()
	return s, nil
}

// loadSession writes the file if there is none to use, since a generated id must be on disk before a broker hears of it.
func (s *store) loadSession() error {
	var stored session
	loaded, err := s.dir.Load(sessionFile, func(file io.Reader) error {
		if err := json.NewDecoder(file).Decode(&stored); err != nil {
			return err
		}
		if stored.GeneratedID == "" {
			return errors.New("it has no client id")
		}
		return nil
	})
	if loaded {
		s.session = stored
		return nil
	}
	if err != nil && !statedir.IsSetAside(err) {
		return err
	}
	if err := s.writeSession(s.session); err != nil {
		return err
	}
	return err
}

func (s *store) loadHistory() (err error) {
	stored := newHistory()
	s.ledger, err = journal.ReadLedger(s.dir, ledgerFile, stored.replay)
	if err == nil && stored.last.Major != 0 {
		s.history = stored
	}
	return err
}

// setSession returns once the disk has any change.
func (s *store) setSession(name string, filters []string) error {
	if name == s.session.Name && slices.Equal(filters, s.session.Filters) {
		return nil
	}
	return s.replaceSession(session{GeneratedID: s.session.GeneratedID, Name: name, Filters: filters})
}

func (s *store) replaceSession(next session) error {
	if s.dir != nil {
		if err := s.writeSession(next); err != nil {
			return cannotSave(err)
		}
	}
	s.session = next
	return nil
}

func (s *store) writeSession(next session) error {
	return s.dir.Replace(sessionFile, func(file io.Writer) error { return json.NewEncoder(file).Encode(next) })
}

// save gives the history's changes to the operating system in one write, and with sync waits until the disk has them.
// The first save after opening writes the ledger afresh, and always waits.
func (s *store) save(sync bool) (err error) {
	h := s.history
	switch {
	case s.dir == nil:
	case s.ledger.NeedsRewrite():
		err = s.ledger.Rewrite(h.records())
	case len(h.changes) > 0:
		err = s.ledger.Append(&h.changes, sync)
	}
	if err != nil {
		return cannotSave(err)
	}
	h.changes = h.changes[:0]
	return nil
}

func cannotSave(cause error) error { return fmt.Errorf("its state cannot be saved: %w", cause) }

func (s *store) close() {
	if s.ledger != nil {
		s.ledger.Close()
	}
	if s.dir != nil {
		_ = s.dir.Close() // the end of the process unlocks it too
	}
}
