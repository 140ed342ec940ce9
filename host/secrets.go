package host

import (
	"bytes"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/weirsql/weir/internal/secret"
)

var (
	// variableOnly matches a setting whose secret lies elsewhere, such as "Bearer ${global.TOKEN}".
	variableOnly = regexp.MustCompile(`^(\w+ )?\$\{[^}]*\}$`)
	usedVariable = regexp.MustCompile(`\$\{ *vars\.([^} ]+) *\}`)
	// inAddress matches the password of a URL or of MySQL's DSN, and parameter a value in a query or in PostgreSQL's DSN.
	inAddress = regexp.MustCompile(`^(?:[^/\s]+://[^/?#:]*:([^/?#]+)@|[^/:@\s]*:(.+)@(?:\w+\(|/))`)
	parameter = regexp.MustCompile(`(?:^|[?&;\s])([\w.-]+) *= *('(?:[^'\\]|\\.)*'|[^&;\s]+)`)
	// unencoded matches a URL's password that has a bare /, ? or #. It is told from a port by not being a number.
	unencoded = regexp.MustCompile(`^[^/\s]+://[^/?#:@\[]*:((?:\d*[^\d/?#$@,][^/?#@]*)?[/?#].*)@`)
	// member matches a name in JSON, with the text or the number that is its value.
	member = regexp.MustCompile(`"([^"\\]+)"\s*:\s*(?:"((?:[^"\\]|\\.)*)"|(\d+))`)
	// privateKey matches a key that stands in a setting in place of its file.
	privateKey = regexp.MustCompile(`(?s)^-----BEGIN .*PRIVATE KEY-----`)
	// code matches the settings that hold no address, and in which a name before = is no parameter.
	code = regexp.MustCompile(`(?i)^(sql|query|rows|expr|mapping|cases|.*script|stateDir|.*file)$`)
)

// shortestNoted is the length from which a secret is kept out of logs and rows. To hide every "1234" would spoil them.
const shortestNoted = 6

// settingText is a text or a number somewhere in a chain's JSON.
type settingText struct {
	// path names a node, an endpoint or a table by its id or name, so that it stays the same when others come and go.
	path, text string
	// isSecret is set if all of it is.
	isSecret bool
	set      func(any)
	value    any
}

// secretSpans returns where the secrets start and end.
func (s settingText) secretSpans() (spans [][]int) {
	switch {
	case s.isSecret:
		spans = [][]int{{0, len(s.text)}}
	case s.endsIn(".body", ".greeting") && strings.HasPrefix(strings.TrimSpace(s.text), "{") && member.MatchString(s.text):
		spans = secretMembers(s.text, s.endsIn(".access.body", ".refresh.body"))
	default:
		spans = secretsInAddress(s.text)
	}
	return slices.DeleteFunc(spans, func(at []int) bool { return at[0] == at[1] || variableOnly.MatchString(s.text[at[0]:at[1]]) })
}

// endsIn reports whether the setting's path has one of these ends, which are in lower case.
func (s settingText) endsIn(ends ...string) bool {
	path := strings.ToLower(s.path)
	return slices.ContainsFunc(ends, func(end string) bool { return strings.HasSuffix(path, end) })
}

// secretsInAddress returns where the password and the secret parameters stand in a URL, a DSN or a form.
func secretsInAddress(text string) (spans [][]int) {
	if at := inAddress.FindStringSubmatchIndex(text); at != nil {
		spans = append(spans, []int{max(at[2], at[4]), max(at[3], at[5])})
	} else if at := unencoded.FindStringSubmatchIndex(text); at != nil {
		spans = append(spans, at[2:4])
	}
	for _, at := range parameter.FindAllStringSubmatchIndex(text, -1) {
		name := text[at[2]:at[3]]
		if (secret.IsName(name) || name == "key" || name == "sig") && (spans == nil || at[4] >= spans[len(spans)-1][1]) {
			spans = append(spans, at[4:6])
		}
	}
	return spans
}

// secretMembers returns where the secrets stand in JSON: the values of secret names, and those within an address.
// A template of an earlier answer is none. A member that is named just key is one only in a login.
func secretMembers(object string, isLogin bool) (spans [][]int) {
	for _, at := range member.FindAllStringSubmatchIndex(object, -1) {
		name, start, end := object[at[2]:at[3]], max(at[4], at[6]), max(at[5], at[7])
		switch value := object[start:end]; {
		case strings.HasPrefix(value, "{{"):
		case secret.IsName(name) || isLogin && name == "key":
			spans = append(spans, []int{start, end})
		default:
			for _, inner := range secretsInAddress(value) {
				spans = append(spans, []int{start + inner[0], start + inner[1]})
			}
		}
	}
	return spans
}

func (s settingText) secrets() (values []string) {
	for _, at := range s.secretSpans() {
		values = append(values, s.text[at[0]:at[1]])
	}
	return values
}

func (s settingText) masked() string {
	text := s.text
	for _, at := range slices.Backward(s.secretSpans()) {
		text = text[:at[0]] + secret.Mask + text[at[1]:]
	}
	return text
}

// readSettings decodes a chain, and lists those of its texts that could hold a secret.
func readSettings(definition []byte) (whole any, settings []settingText, err error) {
	if err := decodeExactly(definition, &whole); err != nil {
		return nil, nil, err
	}
	var visit func(value any, path string, isSecret bool, set func(any))
	visit = func(value any, path string, isSecret bool, set func(any)) {
		switch value := value.(type) {
		case map[string]any:
			for _, key := range slices.Sorted(maps.Keys(value)) {
				if text, _ := value[key].(string); privateKey.MatchString(text) {
					visit(text, path+"."+key, true, func(v any) { value[key] = v })
				} else if !code.MatchString(key) || isSecret {
					visit(value[key], path+"."+key, isSecret || secret.IsName(key), func(v any) { value[key] = v })
				}
			}
		case []any:
			for i, element := range value {
				visit(element, fmt.Sprintf("%s[%s]", path, nameOf(element, i)), isSecret, func(v any) { value[i] = v })
			}
		case nil, bool:
		default:
			settings = append(settings, settingText{strings.TrimPrefix(path, "."), fmt.Sprint(value), isSecret, set, value})
		}
	}
	visit(whole, "", false, func(any) {})
	markVariables(settings)
	return whole, settings, nil
}

func nameOf(element any, index int) string {
	members, _ := element.(map[string]any)
	for _, key := range []string{"id", "name"} {
		if name, _ := members[key].(string); name != "" {
			return name
		}
	}
	return fmt.Sprint(index)
}

// markVariables takes a variable of the chain for a secret if it is used where one belongs.
func markVariables(settings []settingText) {
	paths := map[string]bool{}
	for _, s := range settings {
		for _, at := range usedVariable.FindAllStringSubmatchIndex(s.text, -1) {
			probe := settingText{path: s.path, text: s.text[:at[0]] + "\x00" + s.text[at[1]:], isSecret: s.isSecret}
			if !strings.Contains(probe.masked(), "\x00") {
				paths[strings.ToLower("ruleChain.configuration.vars."+s.text[at[2]:at[3]])] = true
			}
		}
	}
	for i, s := range settings {
		settings[i].isSecret = s.isSecret || paths[strings.ToLower(s.path)]
	}
}

// Mask returns a chain's JSON with ******** in the place of each secret: a setting or a header
// that is one by its name, and a password or a token in an address. A variable stays as it is written.
func Mask(definition []byte) ([]byte, error) {
	whole, settings, err := readSettings(definition)
	hasSecret := false
	for _, s := range settings {
		if masked := s.masked(); masked != s.text {
			s.set(masked)
			hasSecret = true
		}
	}
	if !hasSecret {
		return definition, err
	}
	return indent(whole), nil
}

// Unmask gives the masks in a chain's JSON the values that the same settings have in the stored one, which may be nil.
func Unmask(definition, stored []byte) ([]byte, error) {
	if !bytes.Contains(definition, []byte(secret.Mask)) {
		return definition, nil
	}
	whole, settings, err := readSettings(definition)
	if err != nil {
		return nil, err
	}
	_, storedSettings, _ := readSettings(stored) // one that cannot be read has none
	byPath := map[string]settingText{}
	for _, s := range storedSettings {
		byPath[s.path] = s
	}
	for _, s := range settings {
		former, isMasked := byPath[s.path], slices.Contains(s.secrets(), secret.Mask)
		switch values, pieces := former.secrets(), strings.Split(s.text, secret.Mask); {
		case len(values) > 0 && s.text == former.masked():
			s.set(former.value)
		case !isMasked:
		case len(values) != len(pieces)-1:
			return nil, fmt.Errorf("%s: %s stands for a secret that is not stored there, so give it again", s.path, secret.Mask)
		default:
			text := pieces[0]
			for i, value := range values {
				text += value + pieces[i+1]
			}
			s.set(text)
		}
	}
	return indent(whole), nil
}

// Secrets returns those in a chain's JSON that are long enough to be kept out of logs and rows.
func Secrets(definition []byte) (values []string) {
	_, settings, _ := readSettings(definition) // JSON that cannot be read has none
	for _, s := range settings {
		values = append(values, s.secrets()...)
	}
	return slices.DeleteFunc(values, func(value string) bool { return len(value) < shortestNoted })
}

// noteSecrets keeps those of a chain out of logs and errors.
func noteSecrets(definition []byte) {
	for _, value := range Secrets(definition) {
		if secret.Hide(value) == value {
			secret.Add(value, secret.Mask)
		}
	}
}
