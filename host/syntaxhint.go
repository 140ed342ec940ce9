package host

import "bytes"

// syntaxHint names the usual cause of a syntax error in a chain that was typed or pasted, given the text before the fault and from it on.
func syntaxHint(before, rest []byte) string {
	starts := func(prefixes ...string) bool {
		for _, prefix := range prefixes {
			if bytes.HasPrefix(rest, []byte(prefix)) {
				return true
			}
		}
		return false
	}
	before = bytes.TrimSpace(before)
	switch {
	case len(before) == 0 && len(bytes.TrimSpace(rest)) == 0:
		return "; the file is empty"
	case starts("//", "/*", "#"):
		return "; JSON has no comments"
	case starts("```"):
		return "; remove the lines of backticks"
	case starts("}", "]") && bytes.HasSuffix(before, []byte{','}):
		return "; remove the comma before it"
	case starts("'", "“", "”"):
		return `; JSON needs plain double quotes`
	case starts("\n", "\r", "\t") && len(rest) > 1:
		return `; a string cannot hold a line break or a tab, so write a space or \n, or close its quote`
	}
	return ""
}
