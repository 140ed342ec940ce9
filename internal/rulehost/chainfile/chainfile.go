// Package chainfile tells from RuleGo-Server's files whether a chain has been deleted.
//
// The server stops a chain in the same way for a deletion as for an undeploy, and a client can send any createTime or none.
// But it keeps each chain in a file, beside an index of the user's chains, and writes both in place. So a file keeps its time of
// birth through saves, undeploys and restarts, and only a deletion makes the server remove it.
package chainfile

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/rulego/rulego/api/types"
	rulestr "github.com/rulego/rulego/utils/str"
)

const (
	indexName = "index"
	// stampLayout is that of the createTime and the updateTime in a chain's additionalInfo, which are in local time.
	stampLayout = "2006/01/02 15:04:05"
)

// Store is the folder in which the server keeps one user's chains.
type Store struct{ path string }

// StoreOf returns a user's store in the server's data directory. It need not exist.
func StoreOf(dataDir, user string) Store {
	return Store{filepath.Join(dataDir, "workflows", user, "rules")}
}

// Identity tells a chain's file from any other that has had its name.
type Identity struct {
	// Name is the file's path in the store.
	Name string `json:"name"`
	// Born and IndexBorn are when the file and the store's index were made.
	Born      time.Time `json:"born"`
	IndexBorn time.Time `json:"indexBorn"`
}

// Identify returns the identity of a chain's file. It reports false if there is no file, or the file system keeps no times of birth.
func (s Store) Identify(chain *types.RuleChainBaseInfo) (Identity, bool) {
	indexBorn, err := s.born(indexName)
	if err != nil {
		return Identity{}, false
	}
	for _, name := range namesOf(chain) {
		born, err := s.born(name)
		if err == nil {
			return Identity{Name: name, Born: born, IndexBorn: indexBorn}, true
		}
	}
	return Identity{}, false
}

// namesOf returns where a chain's file can be: in the folder of its category, unless the server has been told to make no such folders.
func namesOf(chain *types.RuleChainBaseInfo) []string {
	name := chain.ID + ".json"
	category := strings.TrimSpace(rulestr.ToString(chain.AdditionalInfo["category"]))
	return slices.DeleteFunc([]string{filepath.Join(category, name), name}, func(path string) bool { return !filepath.IsLocal(path) })
}

// WasDeleted reports whether the server has deleted the chain whose file was former, so that
// the chain which now loads under its id is another. In any doubt it reports false.
func (s Store) WasDeleted(former Identity, chain *types.RuleChainBaseInfo) bool {
	indexBorn, err := s.born(indexName)
	if err != nil || !indexBorn.Equal(former.IndexBorn) {
		return false // every file of a copy or a restored backup is new
	}
	born, err := s.born(former.Name)
	if err == nil { // the file stays even when a change of category makes the server write a second one
		return !born.Equal(former.Born) && s.wasMadeBySave(born, chain)
	}
	if !errors.Is(err, fs.ErrNotExist) {
		return false
	}
	present, hasFile := s.Identify(chain)
	if !hasFile {
		return s.indexLacks(chain.ID) // POST /rules/ID/base loads a new chain before it stores it
	}
	return s.wasMadeBySave(present.Born, chain)
}

// wasMadeBySave tells a file that the server has made from one that an editor or a tool has put in the old one's place.
// The server stamps the chain with the time, writes the file, and then writes the index.
func (s Store) wasMadeBySave(born time.Time, chain *types.RuleChainBaseInfo) bool {
	index, err := os.Stat(filepath.Join(s.path, indexName))
	if err != nil || index.ModTime().Before(born) {
		return false
	}
	// The write may take a while to begin, and the file system's clock lags by up to a tick.
	for _, offset := range []time.Duration{-time.Second, 0, 20 * time.Millisecond} {
		stamp := born.Add(offset).Local().Format(stampLayout)
		if chain.AdditionalInfo["updateTime"] == stamp || chain.AdditionalInfo["createTime"] == stamp {
			return true
		}
	}
	return false
}

// indexLacks reports false for an index that cannot be read, as while the server writes it.
func (s Store) indexLacks(chainID string) bool {
	text, err := os.ReadFile(filepath.Join(s.path, indexName))
	if err != nil {
		return false
	}
	var index struct {
		Rules map[string]json.RawMessage `json:"rules"`
	}
	err = json.Unmarshal(text, &index)
	return err == nil && index.Rules != nil && index.Rules[chainID] == nil
}

// born returns a time of birth that the server's writes will not change. A file that came with a
// container's image is copied when it is first opened for writing, so it has that happen now.
func (s Store) born(name string) (time.Time, error) {
	path := filepath.Join(s.path, name)
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return time.Time{}, err
	}
	_ = file.Close() // nothing was written
	return birthTime(path)
}
