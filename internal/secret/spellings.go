package secret

import (
	"encoding/json"
	"errors"
	"net/url"
	"regexp"
	"strconv"
	"strings"
)

// innerPasswords find a password in a URL or a DSN. An error may quote it without the rest.
var innerPasswords = []*regexp.Regexp{
	regexp.MustCompile(`^[\w+.-]+://[^:/@]*:(.+)@`),
	regexp.MustCompile(`^[^:/@]*:(.+)@(?:tcp|unix)\(`),
	regexp.MustCompile(`(?i)(?:password|token|secret|api_?key)=([^\s&;]+)`),
}

// spellings returns the value and any password in it: as they are, and as Go, JSON and URLs escape them.
func spellings(value string) (all []string) {
	texts := []string{value, strings.TrimSpace(value)}
	for _, pattern := range innerPasswords {
		for _, match := range pattern.FindAllStringSubmatch(value, -1) {
			decoded, _ := url.PathUnescape(match[1]) // empty if it is not encoded properly
			texts = append(texts, match[1], decoded)
		}
	}
	for _, text := range texts {
		inGo := strconv.Quote(text)
		inJSON, _ := json.Marshal(text) // no string fails
		inPath := (&url.URL{Path: text}).EscapedPath()
		all = append(all, text, inGo[1:len(inGo)-1], string(inJSON[1:len(inJSON)-1]))
		all = append(all, inPath, url.PathEscape(text), url.QueryEscape(text), url.User(text).String())
	}
	return all
}

var quoted = regexp.MustCompile(`"((?:\\.|[^"\\]){2,})"`)

// quotedPieces returns what Go's parser quotes of a URL that it cannot read. If a password is not percent-encoded, that is a piece of it.
func quotedPieces(value string) (pieces []string) {
	_, err := url.Parse(value)
	if err == nil || !strings.Contains(value, "://") {
		return nil
	}
	for _, match := range quoted.FindAllStringSubmatch(errors.Unwrap(err).Error(), -1) {
		pieces = append(pieces, match[1])
	}
	return pieces
}

// cutShort returns the starts of a long value, as an error quotes it with a limit such as %.100q.
// A URL has none, since it starts as other URLs do.
func cutShort(value string) (starts []string) {
	const shortest, longest = 12, 200
	if strings.Contains(value, "://") {
		return nil
	}
	runes := []rune(value)
	for length := shortest; length < len(runes) && length <= longest; length++ {
		start := strconv.Quote(string(runes[:length]))
		starts = append(starts, start[1:len(start)-1])
	}
	return starts
}
