package streamdecode

import (
	"errors"
	"slices"

	"github.com/weirsql/weir/internal/rulehost"
	"github.com/weirsql/weir/internal/statedir"
	"github.com/weirsql/weir/internal/stream/journal"
)

const keptFolderSuffix, keptFileName = ".kept", "messages"

// keptFile has the changes to a rate limit's holdings. A nil one keeps nothing.
type keptFile struct {
	dir    *statedir.Dir
	ledger *journal.Ledger
	stores func(key string) bool
	// syncs is set if the holdings are to outlast a power cut.
	syncs bool
	// isBehind is set while the file lacks a change that has been made.
	isBehind bool
}

// keptFolder has no path if the chain has SQL nodes, and none of them keeps a log.
func keptFolder(place *rulehost.Place) stateFolder {
	if queries := rulehost.BindingsIn(place.Chain); len(queries) > 0 && !slices.ContainsFunc(queries, (*rulehost.Binding).AsksForLog) {
		return stateFolder{}
	}
	return claimFolder(place, keptFolderSuffix)
}

// openKeptFile locks the folder, and returns what it holds. The file is nil if that is to stay in memory.
func openKeptFile(folder stateFolder, l *ledger) (_ *keptFile, stored holdings, _ error) {
	if folder.path == "" {
		return nil, stored, nil
	}
	dir, err := statedir.Open(statedir.System, folder.path)
	if folder.isShared && errors.Is(err, statedir.ErrLocked) {
		l.warn("messages are kept only in memory: " + err.Error())
		return nil, stored, nil
	}
	if err != nil {
		return nil, stored, err
	}
	storage, _ := l.place.Storage("") // only a stateDir can be at fault
	f := &keptFile{dir: dir, stores: storage.Stores, syncs: slices.ContainsFunc(rulehost.BindingsIn(l.place.Chain), (*rulehost.Binding).Syncs)}
	f.ledger, err = journal.ReadLedger(dir, keptFileName, stored.replay)
	if statedir.IsSetAside(err) {
		l.warn(err.Error())
		return f, holdings{}, nil
	}
	if err != nil {
		_ = dir.Close() // the first error says more
		return nil, holdings{}, err
	}
	return f, stored, nil
}

// append writes a change that is about to be made to h.
func (f *keptFile) append(c *change, h *holdings) error {
	if f == nil {
		return nil
	}
	if f.isBehind || f.ledger.NeedsRewrite() {
		if err := f.rewrite(h); err != nil {
			return err
		}
	}
	c.stores = f.stores
	return f.ledger.Append(c, f.syncs && (c.kind == shelved || c.kind == ended))
}

func (f *keptFile) rewrite(h *holdings) error {
	err := f.ledger.Rewrite(func(yield func(journal.Record) bool) {
		for c := range h.changes {
			c.stores = f.stores
			if !yield(c) {
				return
			}
		}
	})
	f.isBehind = err != nil
	return err
}

func (f *keptFile) close(h *holdings) (err error) {
	if f.isBehind {
		err = f.rewrite(h)
	}
	f.ledger.Close()
	_ = f.dir.Close() // the lock ends with the process in any case
	return err
}
