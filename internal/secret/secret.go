// Package secret knows which texts the process must not show, and takes them out of logs and errors.
// It hides nothing until a host adds a secret.
package secret

import (
	"cmp"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

var (
	mutex sync.Mutex
	// labels has what stands for each spelling of a secret. It only grows, since
	// an error may quote a password after a reload has changed it.
	labels   = map[string]string{}
	replacer atomic.Pointer[strings.Replacer]
)

// Add makes [Hide] put the label in the place of the value, in each of the spellings that errors give it.
func Add(value, label string) {
	mutex.Lock()
	defer mutex.Unlock()
	addSpellings(labels, value, label)
	replacer.Store(replacerOf(labels))
}

// Masker returns what puts [Mask] in the place of these secrets only. It does not change what [Hide] hides.
func Masker(values []string) *strings.Replacer {
	masks := map[string]string{}
	for _, value := range values {
		addSpellings(masks, value, Mask)
	}
	return replacerOf(masks)
}

func addSpellings(labels map[string]string, value, label string) {
	labels[label] = label // so that hiding twice changes nothing
	for _, spelling := range spellings(value) {
		if spelling != "" {
			labels[spelling] = label
		}
	}
	for _, piece := range quotedPieces(value) {
		labels[`"`+piece+`"`] = `"` + label + `"`
	}
	for _, start := range cutShort(value) {
		labels[start+`"`] = label + `"`
	}
}

func replacerOf(labels map[string]string) *strings.Replacer {
	// A replacer takes the first that matches, and one secret may start with another.
	longestFirst := slices.SortedFunc(maps.Keys(labels), func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	var pairs []string
	for _, spelling := range longestFirst {
		pairs = append(pairs, spelling, labels[spelling])
	}
	return strings.NewReplacer(pairs...)
}

// Hide returns the text with a label in the place of each secret. Call it before a text is cut short.
func Hide(text string) string {
	if r := replacer.Load(); r != nil {
		return r.Replace(text)
	}
	return text
}

// Writer returns one that hides secrets from w. Each write must hold whole messages.
func Writer(w io.Writer) io.Writer { return writer{w} }

type writer struct{ to io.Writer }

func (w writer) Write(p []byte) (int, error) {
	if _, err := io.WriteString(w.to, Hide(string(p))); err != nil {
		return 0, err
	}
	return len(p), nil
}
