package streamtofile

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir/internal/hostpath"
	"github.com/weirsql/weir/internal/sink"
	"github.com/weirsql/weir/internal/verbatim"
)

// timeLayouts are those of the letters that follow % in a path.
var timeLayouts = map[byte]string{'Y': "2006", 'm': "01", 'd': "02", 'H': "15", 'M': "04", 'S': "05"}

// timePatterns match what each layout gives.
var timePatterns = map[string]string{
	"2006": `(?:19|20)\d\d`, "01": `(?:0[1-9]|1[0-2])`, "02": `(?:0[1-9]|[12]\d|3[01])`, "15": `(?:[01]\d|2[0-3])`, "04": `[0-5]\d`, "05": `[0-5]\d`,
}

const (
	// rolledLayout is that of the stamp in the name of a file that has been rolled.
	rolledLayout = "20060102T150405.000000Z"
	rolledStamp  = `\.\d{8}T\d{6}\.\d{6}Z`
	// A finished file ends in gzipSuffix once it is compressed, and until then in that and pendingSuffix.
	gzipSuffix, pendingSuffix = ".gz", ".pending"
	// mostNameBytes leaves room for those, within the 255 that file systems allow.
	mostNameBytes = 255 - len("."+rolledLayout+gzipSuffix+pendingSuffix)
)

// paths is the key path: it names the file for a row, and knows the names of the files that it has given.
type paths struct {
	// template is absolute. Its literals still have their % letters.
	template *sink.Template
	// root is the folder before any field or time.
	root string
	// folder is the root as a Go template spells it.
	folder  string
	hasTime bool
	// extension is what follows the stamp of a rolled file.
	extension string
	// glob finds at least the files that own matches. Its groups are the fields, the stamp and the suffixes.
	glob string
	own  *regexp.Regexp
}

// readPaths reads the key in the node's syntax. A Go template has no % letters, and paths knows none of the files that its actions name.
func readPaths(path string, host sink.Host) (*paths, error) {
	if host.Templates != "go" {
		return parsePaths(path, host.Config.Properties)
	}
	template, err := host.Template("path", path)
	if err != nil {
		return nil, err
	}
	folder, name := filepath.Split(template.Literals[0])
	if !template.IsGo() {
		return parsePaths(verbatim.Protect(strings.ReplaceAll(folder+name, "%", "%%")), host.Config.Properties)
	}
	sample, err := hostpath.New(folder+"x", host.Config.Properties)
	if err != nil {
		return nil, fmt.Errorf("path: %w", err)
	}
	return &paths{template: template, root: filepath.Dir(sample.String()), folder: folder}, nil
}

// run returns the path that a Go template gives. A row's text can name folders, but none outside the root.
func (p *paths) run(row *sink.Row) (string, error) {
	path, err := p.template.Run(row, nil)
	if err != nil {
		return "", err
	}
	rest := path[len(p.folder):]
	names := strings.Split(rest, "/")
	if last := names[len(names)-1]; last == "" || last == "." || slices.Contains(names, "..") || strings.ContainsFunc(rest, isForbidden) {
		return "", fmt.Errorf("the row gives %.80q in path, which must name a file, with no .., backslash or control character", rest)
	}
	const mostBytes = 700 // which leaves room for the root, within what every system allows
	if len(rest) > mostBytes {
		return "", fmt.Errorf("the row gives a path that is longer than the limit of %d bytes", mostBytes)
	}
	return filepath.Join(p.root, rest), checkNames(rest)
}

func isForbidden(r rune) bool { return r == '\\' || unicode.IsControl(r) }

func parsePaths(path string, properties types.Properties) (*paths, error) {
	if path == "" || strings.HasSuffix(path, "/") {
		return nil, errors.New("path is required, and must end in the name of a file")
	}
	// The folder before the first field or time is the one that the host must allow.
	fixed := path
	if at := strings.IndexAny(path, "$%"); at >= 0 {
		fixed = path[:at]
	}
	folder, _ := filepath.Split(fixed)
	rest := path[len(folder):]
	if filepath.Clean("x/"+rest) != "x/"+rest {
		return nil, errors.New("path cannot have ., .. or // after a field or a time")
	}
	sample, err := hostpath.New(folder+strings.NewReplacer("${", "", "}", "", "%", "", "/", "_").Replace(rest), properties)
	if err != nil {
		return nil, fmt.Errorf("path: %w", err)
	}
	p := new(paths)
	p.template, err = sink.ParseTemplate("path", rest)
	if err != nil {
		return nil, err
	}
	p.root = strings.TrimSuffix(filepath.Dir(sample.String()), "/") + "/"
	p.template.Literals[0] = strings.ReplaceAll(p.root, "%", "%%") + p.template.Literals[0]
	return p, p.describe()
}

var (
	timeLetter   = regexp.MustCompile(`%.?`)
	finishedName = regexp.MustCompile(rolledStamp + `|\.gz`)
	globLetter   = regexp.MustCompile(`[*?\[\\]`)
)

func (p *paths) describe() (err error) {
	literals := p.template.Literals
	if extension := filepath.Ext(literals[len(literals)-1]); !strings.Contains(extension, "%") {
		p.extension = extension
	}
	stem := strings.TrimSuffix(strings.Join(literals, "\x00"), p.extension)
	spell := func(quoted string, digits func(layout string) string) string {
		return timeLetter.ReplaceAllStringFunc(quoted, func(letter string) string {
			layout := timeLayouts[letter[len(letter)-1]]
			if layout == "" && letter != "%%" {
				err = fmt.Errorf("path has %q, and can only have %%Y, %%m, %%d, %%H, %%M, %%S and %%%%", letter)
			}
			if layout == "" {
				return "%"
			}
			p.hasTime = true
			return digits(layout)
		})
	}
	own := spell(regexp.QuoteMeta(stem), func(layout string) string { return timePatterns[layout] })
	glob := spell(globLetter.ReplaceAllString(stem, `\$0`), func(layout string) string { return strings.Repeat("[0-9]", len(layout)) })
	p.glob = strings.ReplaceAll(glob, "\x00", "*") + "*"
	p.own = regexp.MustCompile("^" + strings.ReplaceAll(own, "\x00", "([^/.][^/]*?)") + "(" + rolledStamp + ")?" + regexp.QuoteMeta(p.extension) + `(\.gz|\.gz\.pending)?$`)
	return err
}

// at returns the template with the local time filled in.
func (p *paths) at(now time.Time) *sink.Template {
	filled := *p.template
	filled.Literals = make([]string, len(p.template.Literals))
	for i, literal := range p.template.Literals {
		filled.Literals[i] = timeLetter.ReplaceAllStringFunc(literal, func(letter string) string {
			if letter == "%%" {
				return "%"
			}
			return now.Format(timeLayouts[letter[1]])
		})
	}
	return &filled
}

// pathOf takes what at has returned. A row's text cannot name a folder, hide a file, or make one pass for finished.
func pathOf(template *sink.Template, row *sink.Row) (string, error) {
	path, err := template.Expand(row, func(_ int, text string) string {
		if finishedName.MatchString(text) {
			return sink.PercentEncode(text, `/\.`, "")
		}
		return sink.PercentEncode(text, `/\`, ".")
	})
	if err != nil || len(template.Fields) == 0 {
		return path, err
	}
	return path, checkNames(path)
}

func checkNames(path string) error {
	for name := range strings.SplitSeq(path, "/") {
		if len(name) > mostNameBytes {
			return fmt.Errorf("the row gives a name in path that is longer than the limit of %d bytes", mostNameBytes)
		}
	}
	return nil
}

// rolled returns the name that a file gets if it is rolled now.
func (p *paths) rolled(path string, now time.Time) string {
	extension := p.extension
	if p.template.IsGo() {
		extension = filepath.Ext(path)
	}
	return strings.TrimSuffix(path, extension) + "." + now.UTC().Format(rolledLayout) + extension
}

// ownFile is one that path has named.
type ownFile struct {
	path, suffix string
	// series is the same for the files whose rows have the same fields.
	series string
	// isCurrent is set if rows still go to it.
	isCurrent bool
}

// list returns those that exist.
func (p *paths) list(now time.Time) (files []ownFile) {
	if p.template.IsGo() {
		return nil
	}
	found, _ := filepath.Glob(p.glob) // whose only error is for a bad pattern
	literals := p.at(now).Literals
	for _, path := range found {
		groups := p.own.FindStringSubmatch(path)
		if groups == nil {
			continue
		}
		fields, current := groups[1:len(groups)-2], literals[0]
		for i, field := range fields {
			current += field + literals[i+1]
		}
		files = append(files, ownFile{path: path, suffix: groups[len(groups)-1], series: strings.Join(fields, "/"), isCurrent: path == current})
	}
	return files
}
