package secret

import "regexp"

// Mask stands for a secret that has no label.
const Mask = "********"

var credential = regexp.MustCompile(`(?i)passw|passphrase|secret|token|credential|authorization|cookie|(api|access|private|signing)[_.-]?key|-(key|auth)$|(^|[_.-])(pass|pwd|pw)($|[_.-])`)

// IsName reports whether a variable, a setting or a header of this name holds a credential.
func IsName(name string) bool { return credential.MatchString(name) }

// HideSetting is Hide for the value of a setting or a header, which is all hidden if its name says so.
func HideSetting(name, value string) string {
	if value != "" && IsName(name) {
		return Mask
	}
	return Hide(value)
}
