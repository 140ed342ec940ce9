package migrate

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/weirsql/weir/ekuiper/internal/translate"
	"github.com/weirsql/weir/host"
)

// missingFile matches the system's words for a file that does not exist, and captures its path.
var missingFile = regexp.MustCompile(`(?:open|stat) (.+?): (?:no such file or directory|The system cannot find)`)

// check tries a rule's chains as weir check does. A file that does not exist is no error, since it can be copied afterwards.
func (p *planner) check(translation *translate.Translation) (warnings, missing []string, _ error) {
	var errs []error
	for _, given := range append([]translate.Chain{translation.Chain}, translation.Shared...) {
		for _, value := range host.Secrets(given.JSON) {
			p.censor.add(value)
		}
		if len(given.ID) > longestID || len(given.JSON) > host.MaxChainBytes {
			return nil, nil, fmt.Errorf("a chain's id may have %d bytes, and the chain %d MiB", longestID, host.MaxChainBytes>>20)
		}
		chain, err := host.Parse(given.ID, p.stage.redirect(given.JSON))
		if err != nil {
			return nil, nil, err
		}
		for _, finding := range slices.Concat(chain.TryNodes(), chain.TrySources()) {
			text := translation.Reword(p.stage.restore(finding.Text))
			switch absent := missingFile.FindStringSubmatch(text); {
			case absent != nil:
				missing = append(missing, absent[1])
			case finding.Severity == host.Error:
				errs = append(errs, errors.New(text))
			default:
				warnings = append(warnings, text)
			}
		}
	}
	return warnings, missing, errors.Join(errs...)
}

// stage is a temporary copy of the schemas and the uploads, so that chains which read them can be checked before anything is written.
type stage struct {
	data, folder string
	files        []File
}

func newStage(data string, files []File) (*stage, error) {
	folder, err := os.MkdirTemp("", "weir-import-")
	if err != nil {
		return nil, err
	}
	s := &stage{data, folder, slices.Clone(files)}
	for _, f := range files {
		if err := (File{Path: s.copyOf(f.Path), Content: f.Content}).write(); err != nil {
			s.remove()
			return nil, err
		}
	}
	return s, nil
}

func (s *stage) copyOf(path string) string {
	return filepath.Join(s.folder, strings.TrimPrefix(path, s.data))
}

// redirect returns a chain that reads the copies.
func (s *stage) redirect(chain []byte) []byte {
	for _, f := range s.files {
		chain = bytes.ReplaceAll(chain, quoted(f.Path), quoted(s.copyOf(f.Path)))
	}
	return chain
}

// restore names the files in a text by the paths that they will have.
func (s *stage) restore(text string) string { return strings.ReplaceAll(text, s.folder, s.data) }

// absent returns those of the paths that neither exist nor will.
func (s *stage) absent(paths []string) []string {
	exists := func(path string) bool {
		_, err := os.Stat(path)
		return err == nil
	}
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return exists(path) || exists(s.copyOf(path)) })
}

func (s *stage) remove() {
	_ = os.RemoveAll(s.folder) // the system clears its temporary folder in the end
}

// quoted spells a text as a chain does.
func quoted(text string) []byte {
	var spelt bytes.Buffer
	encoder := json.NewEncoder(&spelt)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // any text has a JSON form
	return bytes.TrimSpace(spelt.Bytes())
}
