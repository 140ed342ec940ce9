package variables

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/weirsql/weir/internal/secret"
)

// shortestHidden is the length from which any value is kept out of logs. To hide
// every "70" or "true" would make them unreadable.
const shortestHidden = 6

var (
	// reference also matches what is no name, such as an expression or a lost brace, so that it can be refused.
	reference = regexp.MustCompile(`\$\{\s*global[.\[][^}]*\}?`)
	wellNamed = regexp.MustCompile(`^\$\{\s*global\.(` + namePattern + `)\s*\}$`)
	// beforeURLPassword and beforeParameter match what is before a password in a URL, and before a value in a query or a DSN.
	beforeURLPassword = regexp.MustCompile(`^[^/\s]+://[^/?#:]*:$`)
	beforeParameter   = regexp.MustCompile(`([\w.-]+)='?$`)
	// literal matches what code reads as it is meant without quotes.
	literal = regexp.MustCompile(`^(-?\d+(\.\d+)?|true|false)$`)
)

// Setting is the place of a text in a chain.
type Setting struct {
	// Key is the nearest above the text, such as password.
	Key string
	// Stored is set if Weir writes the text to disk with a node's state, as it does a query.
	Stored bool
}

// Uses reports whether the text refers to a variable.
func Uses(text string) bool { return reference.MatchString(text) }

// Expand returns the text with each variable's value in it, and tells package secret of those values.
// A variable that it must refuse stays as it was written, and has an error.
func (e Environment) Expand(text string, setting Setting) (expanded string, errs []error) {
	var done strings.Builder
	from := 0
	for _, at := range reference.FindAllStringIndex(text, -1) {
		written := text[at[0]:at[1]]
		value, err := e.valueAt(place{setting, text[:at[0]], text[at[1]:]}, written)
		if err != nil {
			value = written
			errs = append(errs, fmt.Errorf("%.80s %w", written, err))
		}
		done.WriteString(text[from:at[0]])
		done.WriteString(value)
		from = at[1]
	}
	return done.String() + text[from:], errs
}

func (e Environment) valueAt(p place, written string) (string, error) {
	match := wellNamed.FindStringSubmatch(written)
	if match == nil {
		return "", errors.New("is not of the form ${global.NAME}")
	}
	name := match[1]
	value, err := e.value(name)
	if err != nil {
		return "", err
	}
	if p.Stored && secret.IsName(name) {
		return "", errors.New("is a secret by its name, and this setting is stored with the node's state")
	}
	isCredential := secret.IsName(name) || secret.IsName(p.Key) || p.isPassword()
	if isCredential && p.isBareCode() && !literal.MatchString(value) { // it would be run, and errors would quote its pieces
		return "", errors.New("is a secret that would be read as code here, so put it between quotes")
	}
	escaped, err := p.escape(value)
	if len(value) >= shortestHidden || isCredential {
		label := "${global." + name + "}"
		secret.Add(value, label)
		secret.Add(escaped, label)
	}
	return escaped, err
}

// isPassword reports whether the text around the variable marks it as a credential.
func (p place) isPassword() bool {
	if beforeURLPassword.MatchString(p.before) && afterUserInfo.MatchString(p.after) {
		return true
	}
	parameter := beforeParameter.FindStringSubmatch(p.before)
	return parameter != nil && secret.IsName(parameter[1])
}
