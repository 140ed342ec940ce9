package streamfile

import (
	"strings"
	"testing"

	_ "github.com/weirsql/weir"
	"github.com/weirsql/weir/sources/internal/sourcetest"
)

func TestNoFileOfABacklogMakesAnothersRowsLate(t *testing.T) {
	for _, minutes := range []int{2, 50} { // within one batch, and over several
		t.Run("", func(t *testing.T) {
			s := newSite(t)
			for _, name := range []string{"a.jsonl", "b.jsonl", "c.jsonl"} {
				s.write(name, strings.Join(sourcetest.Seconds(minutes), "\n")+"\n")
			}
			setup := sourcetest.Setup{Type: Type, Keys: keys{"path": s.path("*.jsonl"), "follow": true}}
			sourcetest.Start(t, setup.Windowing()).AssertWholeMinutes(minutes, 3)
		})
	}
}
