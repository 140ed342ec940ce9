package streamfile

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// logrotate runs the real program on app.log. Each run needs another day, which a dateext puts in the name.
func (s site) logrotate(directives string, day int) {
	s.Helper()
	config := filepath.Join(s.stateDir, "logrotate.conf")
	text := fmt.Sprintf("%s {\nrotate 9\ncreateolddir\ndateformat -%%Y%%m%02d\n%s\n}\n", s.path("app.log"), day, strings.ReplaceAll(directives, ", ", "\n"))
	require.NoError(s, os.WriteFile(config, []byte(text), 0o600))
	output, err := exec.Command("logrotate", "--force", "--state", config+".state", config).CombinedOutput()
	require.NoError(s, err, "%s", output)
}

func TestRealLogrotate(t *testing.T) {
	if _, err := exec.LookPath("logrotate"); err != nil {
		t.Skip("it needs logrotate")
	}
	for i, directives := range []string{
		"renamecopy, create",
		"renamecopy, create, olddir ../old, compress",
		"renamecopy, copytruncate, dateext",
		"create, extension .log",
		"create, extension .log, dateext, compress, delaycompress",
		"nocreate, addextension .old, compress",
		"create, addextension .log, start 0",
		"create, olddir old",
		"create, olddir archive/app, dateext, compress",
		"copytruncate, extension .log",
		"copytruncate, addextension .log, dateext, compress, delaycompress",
		"copytruncate, olddir ../old, extension .log, compress",
	} {
		for _, stopped := range []bool{false, true} {
			t.Run(fmt.Sprint(strings.ReplaceAll(directives, "/", "_"), "/stopped=", stopped), func(t *testing.T) {
				s, path := newSite(t), []string{"*.log", "*", "app.log"}[i%3]
				require.NoError(t, os.Chmod(s.dir, 0o700))
				require.NoError(t, os.MkdirAll(s.path("archive"), 0o700))
				s.write("app.log", lines(1, 2))
				chain, first := s.start(path, following), 1
				s.expect(chain, 1, 2)
				if stopped {
					chain.Close()
				}
				for n := 3; n <= 6; n++ {
					s.append("app.log", lines(n, n))
					s.logrotate(directives, n)
				}
				s.append("app.log", lines(7, 7))
				if stopped {
					chain, first = s.start(path, following), 3
				}
				for n := 8; n <= 9; n++ {
					s.expect(chain, first, n-1)
					s.append("app.log", lines(n, n))
				}
				s.expect(chain, first, 9)
				assert.Empty(t, chain.Log())
			})
		}
	}
}
