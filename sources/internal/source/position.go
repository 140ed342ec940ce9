package source

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"path/filepath"

	"github.com/weirsql/weir/internal/hostpath"
	"github.com/weirsql/weir/internal/statedir"
)

const (
	positionFile    = "position.json"
	positionVersion = 1
)

// storedPosition is the file's format.
type storedPosition struct {
	Version  int             `json:"version"`
	About    string          `json:"about"`
	Position json.RawMessage `json:"position"`
	// Sum is the CRC-32 of Position.
	Sum uint32 `json:"sum"`
}

// Position keeps how far a source has read, as the JSON of a small T.
type Position[T any] struct {
	host *Host
	dir  *statedir.Dir // nil with no stateDir
	last storedPosition
}

// OpenPosition is for Connect. It returns the position that was last saved, or else T's zero value.
//
// The file is in a folder of the endpoint's own under stateDir, which stays locked until Close. With no stateDir
// the position lasts as long as the endpoint. about says what it is a position in, and must hold no secret.
// A file that is about something else, or is damaged, is set aside and reported.
func OpenPosition[T any](host *Host, stateDir, about string) (p *Position[T], at T, err error) {
	p = &Position[T]{host: host, last: storedPosition{Version: positionVersion, About: about}}
	if stateDir == "" {
		if host.position.Position != nil && host.position.About == about {
			err = json.Unmarshal(host.position.Position, &at)
		}
		return p, at, err
	}
	folder, err := hostpath.Resolver(host.Properties)(stateDir)
	if err == nil {
		// No node's folder has a dot in its name.
		p.dir, err = statedir.Open(filepath.Join(folder, statedir.Escape(host.chainID), statedir.Escape(host.id)+".source"))
	}
	if err != nil {
		return nil, at, fmt.Errorf("stateDir: %w", err)
	}
	_, err = p.dir.Load(positionFile, func(r io.Reader) (err error) {
		at, err = p.read(r)
		return err
	})
	if errors.As(err, new(*statedir.SetAsideError)) {
		host.Warnf("%v; the source starts afresh", err)
		return p, *new(T), nil
	} else if err != nil {
		return nil, at, errors.Join(fmt.Errorf("stateDir: %w", err), p.Close())
	}
	return p, at, nil
}

func (p *Position[T]) read(r io.Reader) (at T, err error) {
	var stored storedPosition
	switch err = json.NewDecoder(r).Decode(&stored); {
	case err != nil:
		return at, fmt.Errorf("it is damaged: %w", err)
	case stored.Version != positionVersion:
		return at, fmt.Errorf("it has format version %d, and this is version %d", stored.Version, positionVersion)
	case stored.Sum != crc32.ChecksumIEEE(stored.Position):
		return at, errors.New("it is damaged: its checksum is wrong")
	case stored.About != p.last.About:
		return at, fmt.Errorf("it is a position in %s, not in %s", stored.About, p.last.About)
	}
	if err = json.Unmarshal(stored.Position, &at); err == nil {
		p.last = stored
	}
	return at, err
}

// Save is for Commit. It returns once the position is on the disk, and writes nothing if it has not moved.
func (p *Position[T]) Save(at T) (err error) {
	next := p.last
	if next.Position, err = json.Marshal(at); err != nil || bytes.Equal(next.Position, p.last.Position) {
		return err
	}
	next.Sum = crc32.ChecksumIEEE(next.Position)
	if p.dir == nil {
		p.host.position = next
	} else if err := p.dir.Replace(positionFile, func(w io.Writer) error { return json.NewEncoder(w).Encode(next) }); err != nil {
		return fmt.Errorf("the position cannot be saved: %w", err)
	}
	p.last = next
	return nil
}

// Close releases the folder.
func (p *Position[T]) Close() error {
	if p.dir == nil {
		return nil
	}
	return p.dir.Close()
}
