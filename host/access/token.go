package access

import (
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/weirsql/weir/internal/statedir"
)

// StoredToken returns the token in a file. If there is none it makes one, which only the file's owner can read.
func StoredToken(path string) (string, error) {
	stored, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	if token := strings.TrimSpace(string(stored)); token != "" {
		return token, os.Chmod(path, 0o600)
	}
	token := rand.Text()
	return token, statedir.At(statedir.System, filepath.Dir(path)).Replace(filepath.Base(path), func(w io.Writer) error {
		_, err := io.WriteString(w, token+"\n")
		return err
	})
}
