package props

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/weirsql/weir/internal/hostpath"
)

// Folder is the absolute path of the folder that stands for eKuiper's data folder. Rules reach no file outside it.
type Folder string

// Uploads is the subfolder of uploaded files, and Schemas that of the protobuf schemas, each NAME.proto.
const (
	Uploads = "uploads"
	Schemas = "schemas/protobuf"
)

// foreignData matches the start of an absolute path into the data folder of an eKuiper, as its packages and images lay it out,
// or into the uploads of any.
var foreignData = regexp.MustCompile(`^(?:.*?/e?kuiper[^/]*/data(/|$)|.*?/data(/uploads(?:/|$)))`)

// Resolve returns the absolute path for one that eKuiper was given. "data/x", "x" and "/kuiper/data/x" are all x in the folder.
func (f Folder) Resolve(path string) (string, error) {
	if f == "" {
		return "", errors.New("names a file, and there is no data folder")
	}
	target := filepath.Clean(path)
	if !filepath.IsAbs(target) {
		target = filepath.Join(string(f), strings.TrimPrefix(filepath.ToSlash(target)+"/", "data/"))
	} else if !hostpath.Contains(string(f), target) && foreignData.MatchString(target) {
		target = filepath.Join(string(f), foreignData.ReplaceAllString(target, "$1$2"))
	}
	if !hostpath.Contains(string(f), target) {
		return "", fmt.Errorf("leads outside the data folder %s: put the file there, and give its path from there", f)
	}
	return target, nil
}

// Path reads the path of a file, and resolves it. It returns "" if there is none.
func (r *Reader) Path(key string, folder Folder) string {
	path := r.String(key, "")
	if path == "" {
		return ""
	}
	resolved, err := folder.Resolve(path)
	if err != nil {
		r.Failf(key, "%w", err)
	}
	return resolved
}
