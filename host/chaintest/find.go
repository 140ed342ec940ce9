package chaintest

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Extension ends the names of the transcripts that [Find] finds.
const Extension = ".transcript"

// Find returns the transcripts beside chain files: chain.transcript and chain.*.transcript for chain.json. It fails if there is none.
func Find(chains []string) (transcripts []string, _ error) {
	for _, chain := range chains {
		entries, err := os.ReadDir(filepath.Dir(chain))
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			path := filepath.Join(filepath.Dir(chain), entry.Name())
			if strings.EqualFold(filepath.Ext(path), Extension) && isNamedFor(path, chain) && !slices.Contains(transcripts, path) {
				transcripts = append(transcripts, path)
			}
		}
	}
	if len(transcripts) == 0 {
		return nil, fmt.Errorf(`there is no transcript; write %s, with lines such as: in {"celsius": 21}`, withoutExtension(chains[0])+Extension)
	}
	return transcripts, nil
}

func isNamedFor(transcript, chain string) bool {
	return strings.HasPrefix(filepath.Base(transcript), withoutExtension(filepath.Base(chain))+".")
}

func withoutExtension(path string) string { return strings.TrimSuffix(path, filepath.Ext(path)) }
