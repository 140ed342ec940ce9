package streamfile

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

var seeds = flag.Uint64("seeds", 1, "how many random histories to try for each kind of rotation")

// rotation is a set of logrotate's options for app.log.
type rotation struct {
	method   string // create, nocreate, copytruncate or renamecopy
	naming   string // "", "extension .log" or "addextension .old"
	compress string // "", "compress" or "delaycompress"
	olddir   string
	dateext  bool
}

func (o rotation) String() string {
	return strings.ReplaceAll(strings.Join(o.directives(), ","), "/", "_")
}

func (o rotation) directives() []string {
	all := []string{o.method, o.naming, o.compress}
	if o.method == "renamecopy" {
		all = append(all, "create")
	}
	if o.compress == "delaycompress" {
		all = append(all, "compress")
	}
	if o.olddir != "" {
		all = append(all, "olddir "+o.olddir)
	}
	if o.dateext {
		all = append(all, "dateext")
	}
	return slices.DeleteFunc(all, func(directive string) bool { return directive == "" })
}

func allRotations() (all []rotation) {
	for _, method := range []string{"create", "nocreate", "copytruncate", "renamecopy"} {
		for _, naming := range []string{"", "extension .log", "addextension .old"} {
			for _, compress := range []string{"", "compress", "delaycompress"} {
				for _, olddir := range []string{"", "old", "../old"} {
					all = append(all, rotation{method, naming, compress, olddir, false}, rotation{method, naming, compress, olddir, true})
				}
			}
		}
	}
	return all
}

// rotator writes a CSV file and rotates it as logrotate does, with the same system calls in the same order and the same times of files.
type rotator struct {
	site
	rotation
	// pause is called wherever another process could look.
	pause func()

	clock        time.Time
	written, day int
}

func (r *rotator) touch(name string) {
	r.clock = r.clock.Add(time.Second)
	require.NoError(r, os.Chtimes(r.path(name), time.Time{}, r.clock))
}

func (r *rotator) content(name string) string {
	text, err := os.ReadFile(r.path(name))
	require.NoError(r, err)
	return string(text)
}

func (r *rotator) exists(name string) bool {
	_, err := os.Stat(r.path(name))
	return err == nil
}

// log adds rows, after the header if the file is new.
func (r *rotator) log(count int) {
	text := ""
	if !r.exists("app.log") || r.content("app.log") == "" {
		text = "n\n"
	}
	for range count {
		r.written++
		text += fmt.Sprintln(r.written)
	}
	if text != "" {
		r.append("app.log", text)
		r.touch("app.log")
	}
}

// name returns that of the nth latest form, from 1.
func (r *rotator) name(n int) string {
	stamp := fmt.Sprint(".", n)
	if r.dateext {
		stamp = fmt.Sprint("-", 20250301+r.day-n)
	}
	name := map[string]string{"": "app.log%s", "extension .log": "app%s.log", "addextension .old": "app.log%s.old"}[r.naming]
	return filepath.Join(r.olddir, fmt.Sprintf(name, stamp))
}

// fill writes a new file in three steps.
func (r *rotator) fill(name, text string) {
	for _, part := range []string{"", text[:len(text)/2], text[len(text)/2:]} {
		r.append(name, part)
		r.touch(name)
		r.pause()
	}
}

func (r *rotator) modified(name string) time.Time {
	info, err := os.Stat(r.path(name))
	require.NoError(r, err)
	return info.ModTime()
}

func (r *rotator) gzip(name string, modified time.Time) {
	r.fill(name+".gz", gzipped(r.content(name)))
	require.NoError(r, os.Chtimes(r.path(name+".gz"), time.Time{}, modified))
	r.pause()
	require.NoError(r, os.Remove(r.path(name)))
	r.pause()
}

func (r *rotator) rotate() {
	if !r.exists("app.log") {
		return
	}
	lastWritten, suffix := r.modified("app.log"), ""
	if r.compress != "" {
		suffix = ".gz"
	}
	if r.compress == "delaycompress" && r.day > 0 {
		r.gzip(r.name(1), r.modified(r.name(1)))
	}
	for n := r.day; n > 0 && !r.dateext; n-- {
		r.rename(r.name(n)+suffix, r.name(n+1)+suffix)
		r.pause()
	}
	r.day++
	switch r.method {
	case "copytruncate":
		r.fill(r.name(1), r.content("app.log"))
		r.write("app.log", "")
		r.touch("app.log")
	case "renamecopy":
		r.rename("app.log", "app.log.tmp")
		r.create()
		r.fill(r.name(1), r.content("app.log.tmp"))
		require.NoError(r, os.Remove(r.path("app.log.tmp")))
	default:
		r.rename("app.log", r.name(1))
		r.create()
	}
	r.pause()
	if r.compress == "compress" {
		r.gzip(r.name(1), lastWritten)
	}
}

// create goes on to postrotate, after which the writer may use the new file.
func (r *rotator) create() {
	r.pause()
	if r.method != "nocreate" {
		r.write("app.log", "")
		r.touch("app.log")
		r.pause()
	}
	if r.day%2 == 0 {
		r.log(1)
		r.pause()
	}
}

// The reader looks, reads, stalls, stops and starts at any step of a rotation, or sleeps through several.
func TestEveryRotationAtEveryStep(t *testing.T) {
	if testing.Short() {
		t.Skip("it drives the reader on one goroutine, so the race detector has nothing to watch")
	}
	for i, options := range allRotations() {
		for seed := range *seeds {
			random := rand.New(rand.NewPCG(seed, uint64(i)))
			path := []string{"app.log", "*.log", "*"}[random.IntN(3)]
			t.Run(fmt.Sprint(options, "/", path, "/", seed), func(t *testing.T) {
				s := newSite(t)
				synctest.Test(t, func(t *testing.T) {
					s.T = t
					rotateAtRandom(s, options, path, random)
				})
			})
		}
	}
}

func rotateAtRandom(s site, options rotation, path string, random *rand.Rand) {
	require.NoError(s, os.MkdirAll(s.path(options.olddir), 0o700))
	logger := &rotator{site: s, rotation: options, pause: func() {}, clock: time.Unix(1_700_000_000, 0)}
	first := 1
	if random.IntN(2) == 0 { // there is a form from before the first start
		logger.log(2)
		logger.rotate()
		if matched, _ := filepath.Match(path, logger.name(1)); !matched || options.compress == "compress" && path != "*" {
			first = 3
		}
	}
	if !logger.exists("app.log") || random.IntN(2) == 0 {
		logger.log(random.IntN(2))
	}
	r := newReader(s.T, s.path(path))
	r.read()

	var idleness int
	logger.pause = func() {
		actions := []func(){r.read, r.read, r.read, r.look, r.stop}
		if action := random.IntN(len(actions) * idleness); action < len(actions) {
			actions[action]()
		}
	}
	for range 6 {
		idleness = []int{1, 4, 1000}[random.IntN(3)]
		for range random.IntN(3) {
			logger.log(random.IntN(3))
			logger.pause()
		}
		logger.rotate()
		if random.IntN(5) == 0 {
			pass(rotationGrace)
		}
	}
	logger.log(1)
	r.expect(first, logger.written)
	pass(rotationGrace)
	r.expect(first, logger.written)
	r.stop()
	r.expect(first, logger.written)
}

// pass moves the virtual clock of a synctest bubble.
func pass(d time.Duration) { <-time.After(d) }
