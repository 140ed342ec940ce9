package streamfile

import (
	"path/filepath"
	"regexp"
	"strings"

	"golang.org/x/text/collate"
	"golang.org/x/text/language"
)

// transitSuffix is what logrotate's renamecopy adds to a file's name until it has copied the file.
const transitSuffix = ".tmp"

// kinship is how surely a name says that rotation has made its file of another. The examples are for app.log.
type kinship uint8

const (
	unrelated kinship = iota
	possible          // app-1.log and app.log.old, which may as well be files of their own
	likely            // app.1.log, app-20250301.log and app.log.1.old
	certain           // app.log.1 and app.log-20250301
)

const (
	counterPattern = `\.\d{1,3}`
	datePattern    = `[._-]?(?:\d{6}|\d{4}[._-]W?\d\d|\d\d[._-]\d\d[._-]\d\d)[\d._:+TZ-]*`
	// suffixPattern is any number or date, which is enough after a whole name.
	suffixPattern = `[._-]\d[\d._:+TZW-]*`
)

var (
	// unfinished is how programs name a file that they will rename when it is whole, or keep for themselves.
	unfinished = regexp.MustCompile(`(?i)^(\.|~\$)|(~|\.(tmp|part|partial|filepart|crdownload))$`)
	// opaque names hold no rows that can be read: checksums, signatures and other kinds of archive.
	opaque = regexp.MustCompile(`(?i)\.(md5|sha\d*|sig|asc|gpg|zip|7z|z|br|lz|lz4|lzma|lzo)$`)

	rotationSuffix = regexp.MustCompile(`^(?:` + suffixPattern + `|` + datePattern + `)$`)
	// stamped is a counter or a date, and any extensions after it.
	stamped = regexp.MustCompile(`^(?:` + counterPattern + `|` + datePattern + `)(?:\.\pL\w*)*$`)
	counted = regexp.MustCompile(counterPattern + `(?:\.\pL\w*)*$`)
	// archived goes by the name alone, so it is stricter than rotationSuffix: sensor_1 is not an earlier sensor.
	archived = regexp.MustCompile(`^(?:(.+\.\pL\w*?)[._-]|(.+?)\.)\d[\d._:+TZW-]*$`)
	// stampedName has the parts before and after a counter or a date.
	stampedName = regexp.MustCompile(`^(.+?)(?:` + counterPattern + `|` + datePattern + `)((?:\.\pL\w*)*)$`)

	longNumber, shortNumber = regexp.MustCompile(`\d{4,}`), regexp.MustCompile(`\d+`)
)

// stemOf returns what every rotated form of a name starts with.
func stemOf(origin string) string {
	if dot := strings.IndexByte(origin[1:], '.'); dot >= 0 {
		return origin[:1+dot]
	}
	return origin
}

// additionTo returns what a name has more than origin, and where: at its end, or before one of its extensions.
func additionTo(origin, name string) (added string, at int) {
	name = unpackedName(filepath.Base(name))
	for at = len(origin); at > 0 && len(name) > len(origin); at = strings.LastIndexByte(origin[:at], '.') {
		if strings.HasPrefix(name, origin[:at]) && strings.HasSuffix(name, origin[at:]) {
			return name[at : at+len(name)-len(origin)], at
		}
	}
	return "", 0
}

// kinshipOf tells whether name is what rotation makes of origin, compressed or not.
func kinshipOf(name, origin string) kinship {
	added, at := additionTo(origin, name)
	switch {
	case added == "" || opaque.MatchString(added) || unfinished.MatchString("name"+added):
		return unrelated
	case isDigit(origin[at-1]) && isDigit(added[0]): // part-12 is no form of part-1
		return unrelated
	case at == len(origin) && rotationSuffix.MatchString(added):
		return certain
	case stamped.MatchString(added):
		return likely
	case strings.ContainsAny(added[:1], "._-"):
		return possible
	}
	return unrelated
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// scheme is what the names that one rotation gives have in common. Its zero value is that of no name.
type scheme struct {
	// added has # for a short number and @ for a long one.
	added string
	at    int
}

// schemeOf returns the zero scheme for a name that adds no number to origin.
func schemeOf(name, origin string) scheme {
	added, at := additionTo(origin, name)
	if kinshipOf(name, origin) == unrelated || !shortNumber.MatchString(added) {
		return scheme{}
	}
	return scheme{shortNumber.ReplaceAllString(longNumber.ReplaceAllString(added, "@"), "#"), at}
}

// certainOriginOf returns app.log for app.log.1 or app.log-20250301.gz, and "" for a name that may be a file's own.
func certainOriginOf(name string) string {
	if parts := archived.FindStringSubmatch(unpackedName(name)); parts != nil {
		return parts[1] + parts[2]
	}
	return ""
}

// originOf returns the name among those in use of which this one is likely a rotated form, or "".
func originOf(name string, inUse func(origin string) bool) string {
	if origin := certainOriginOf(name); origin != "" && inUse(origin) {
		return origin
	}
	if parts := stampedName.FindStringSubmatch(unpackedName(name)); parts != nil {
		for _, origin := range []string{parts[1] + parts[2], parts[1]} {
			if inUse(origin) {
				return origin
			}
		}
	}
	return ""
}

// nameOrder puts part-2 before part-10.
func nameOrder() func(a, b *entry) int {
	order := collate.New(language.Und, collate.Numeric)
	return func(a, b *entry) int { return order.CompareString(a.name, b.name) }
}

// byAge compares the rotated forms of one file. Where their times are the same, a date counts up and a counter down.
func byAge(a, b *entry) int {
	if order := a.info.ModTime().Compare(b.info.ModTime()); order != 0 {
		return order
	}
	if counted.MatchString(a.name) {
		return nameOrder()(b, a)
	}
	return nameOrder()(a, b)
}
