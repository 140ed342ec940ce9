package variables

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

var (
	// codeKeys are the settings of RuleGo's nodes that hold JavaScript or an expression.
	codeKeys = []string{"jsscript", "expr", "case", "condition", "mapping"}
	// plainKeys are settings that no node reads as a template.
	plainKeys = []string{"password", "username", "dsn"}

	// expandedAtLoad is what RuleGo fills in, in any setting.
	expandedAtLoad = regexp.MustCompile(`\$\{\s*(global|vars|ruleChain)\b`)
	startsJSON     = regexp.MustCompile(`^\s*(\[|\{\s*")`)
	// A variable is among a URL's user and password if these match what is before and after it.
	beforeUserInfo = regexp.MustCompile(`^[^/\s]+://[^/?#]*$`)
	afterUserInfo  = regexp.MustCompile(`^[^/?#]*@`)
	beforeQuery    = regexp.MustCompile(`^[^?\s]*/[^?\s]*\?\S*=$`)
	// A variable is in a value of PostgreSQL's list of key=value if this matches what is before it.
	beforeKeywordValue = regexp.MustCompile(`^\s*(\w+\s*=[^;]*\s)?\w+\s*=\s*('[^']*|[^\s';]*)$`)
	endsKeywordValue   = regexp.MustCompile(`[\s\p{Z}'\\]`)
	// codeUpToQuote reads past the closed strings of a line of code, and captures a quote that is still open.
	codeUpToQuote = regexp.MustCompile(`'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|(['"]).*`)
	// sqlUpToQuote reads past the closed quotes and the comments of SQL, and captures a quote that is still open.
	sqlUpToQuote = regexp.MustCompile("(?s)'[^']*'|\"[^\"]*\"|`[^`]*`|--[^\n]*|/\\*.*?\\*/|(['\"`]).*")
)

// place is a setting, with its text on either side of a variable.
type place struct {
	Setting
	before, after string
}

// escape writes a value so that whatever reads the setting gets that very text.
func (p place) escape(value string) (string, error) {
	key := strings.ToLower(p.Key)
	isWhole := p.before == "" && p.after == ""
	switch {
	case isWhole:
	case key == "sql":
		return p.inSQL(value)
	case p.isCode():
		return inQuotes(value), nil
	case beforeUserInfo.MatchString(p.before) && afterUserInfo.MatchString(p.after):
		return strings.ReplaceAll(percentEncoded(value), "%3A", ":"), nil // one variable may hold user:password
	case beforeQuery.MatchString(p.before):
		return percentEncoded(value), nil
	case key == "dsn" && beforeKeywordValue.MatchString(p.before) && !strings.HasPrefix(p.after, ";"):
		value = endsKeywordValue.ReplaceAllString(value, `\$0`)
	}
	return p.outsideTemplates(value)
}

// isCode reports whether the setting is a script, an expression or JSON.
func (p place) isCode() bool {
	key := strings.ToLower(p.Key)
	return slices.Contains(codeKeys, key) || key == "body" && startsJSON.MatchString(p.before)
}

// isBareCode reports whether the variable is a part of code, and surely outside its strings.
func (p place) isBareCode() bool {
	if !p.isCode() || p.before == "" && p.after == "" || strings.Contains(p.before, "`") { // such a string can span lines
		return false
	}
	line := p.before[strings.LastIndexByte(p.before, '\n')+1:]
	return openQuote(codeUpToQuote, line) == ""
}

// openQuote returns the quote that is open at the end of a text, or "".
func openQuote(upToQuote *regexp.Regexp, text string) (quote string) {
	for _, match := range upToQuote.FindAllStringSubmatch(text, -1) {
		quote = match[1]
	}
	return quote
}

// outsideTemplates refuses a value that RuleGo would evaluate, since its templates have no escape.
func (p place) outsideTemplates(value string) (string, error) {
	isPlain := slices.Contains(plainKeys, strings.ToLower(p.Key)) && !expandedAtLoad.MatchString(value)
	opensTemplate := strings.Contains(value, "${") || strings.HasSuffix(value, "$") && strings.HasPrefix(p.after, "{")
	if opensTemplate && !isPlain {
		return "", errors.New("has a value with ${ in it, which RuleGo would take for a template here")
	}
	return value, nil
}

func (p place) inSQL(value string) (string, error) {
	quote := openQuote(sqlUpToQuote, p.before)
	switch {
	case quote == "" && strings.ContainsAny(value, "'\"`\n\r"):
		return "", errors.New("has a value with a quote or a line break in it, so put it between single quotes")
	case !p.Stored && strings.Contains(value, `\`): // the SQL of a database, not Weir's
		return "", errors.New("has a value with a backslash in it, which databases read differently; pass it in params")
	case quote != "":
		value = strings.ReplaceAll(value, quote, quote+quote)
	}
	return p.outsideTemplates(value)
}

// inQuotes uses the one escape that strings have alike in JSON, JavaScript and RuleGo's expressions.
func inQuotes(value string) string {
	var escaped strings.Builder
	for _, r := range value {
		if r < ' ' || strings.ContainsRune("\"'`\\$\u2028\u2029", r) {
			fmt.Fprintf(&escaped, `\u%04x`, r)
		} else {
			escaped.WriteRune(r)
		}
	}
	return escaped.String()
}

func percentEncoded(value string) string {
	return strings.ReplaceAll(url.QueryEscape(value), "+", "%20")
}
