package source

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/weirsql/weir/internal/statedir"
)

// format1File holds one position, as JSON.
const format1File = "position.json"

// readFormat1 returns a position with no id if there is no such file.
func readFormat1(dir *statedir.Dir, check func(*storedPosition) error) (stored storedPosition, err error) {
	_, err = dir.Load(format1File, func(r io.Reader) error {
		var old struct {
			Version  int             `json:"version"`
			About    string          `json:"about"`
			Position json.RawMessage `json:"position"`
			// Sum is the CRC-32 of Position.
			Sum uint32 `json:"sum"`
		}
		err := json.NewDecoder(r).Decode(&old)
		switch {
		case err != nil:
			return fmt.Errorf("it is damaged: %w", err)
		case old.Version != 1:
			return fmt.Errorf("it has format version %d, and a file of this name has version 1", old.Version)
		case old.Sum != crc32.ChecksumIEEE(old.Position):
			return errors.New("it is damaged: its checksum is wrong")
		}
		stored = newStoredPosition(old.About, rand.Text())
		stored.position = old.Position
		return check(&stored)
	})
	return stored, err
}
