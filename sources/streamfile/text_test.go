package streamfile

import (
	"io"
	"os"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// packedTables returns table(1, 3) as each command has compressed it, by the suffix.
func packedTables(t *testing.T) map[string]string {
	t.Helper()
	all := map[string]string{}
	for _, p := range packings {
		content, err := os.ReadFile("testdata/packed/table.csv" + p.suffix)
		require.NoError(t, err)
		all[p.suffix] = string(content)
	}
	return all
}

func TestEachCompressionIsFollowedThroughRotation(t *testing.T) {
	for suffix, packed := range packedTables(t) {
		t.Run(suffix, func(t *testing.T) {
			onStage(t, func(s *stage) {
				s.write("app.log", table(1, 1))
				r := s.follow("*")
				r.stop()
				s.write("app.log.1"+suffix, packed)
				s.write("app.log", table(4, 4))
				r.expect(1, 4)
			})
		})
	}
}

func TestACompressedFileThatIsStillBeingWrittenWaits(t *testing.T) {
	for suffix, packed := range packedTables(t) {
		t.Run(suffix, func(t *testing.T) {
			onStage(t, func(s *stage) {
				r := s.follow("*")
				for length := range len(packed) + 1 {
					s.write("a.csv"+suffix, packed[:length])
					r.read()
				}
				r.expect(1, 3)
			})
		})
	}
}

func TestACompressedFileThatIsCutOffIsReported(t *testing.T) {
	for suffix, packed := range packedTables(t) {
		t.Run(suffix, func(t *testing.T) {
			s := newSite(t)
			s.write("a.csv"+suffix, packed[:len(packed)/2])
			assert.Len(t, s.once("").Failures(), 1)
		})
	}
}

func TestZerosSpoilNoWholeRow(t *testing.T) {
	hole := strings.Repeat("\x00", 100_000)
	for name, test := range map[string]struct {
		text   string
		faults int
	}{
		"between.jsonl": {lines(1, 1) + hole + lines(2, 2) + "\x00" + lines(3, 3) + hole, 0},
		"within.jsonl":  {lines(1, 1) + `{"n":9` + hole + lines(2, 3), 1},
		"within.csv":    {"n\r\n1\r\n9" + hole + "2\r\n3\r\n", 1},
		"packed.csv.gz": {gzipped(hole + "n\n1\n" + hole + "2\n3\n"), 0},
		"utf16.csv":     {hole + "\xff\xfen\x00\n\x001\x00\n\x002\x00\n\x003\x00\n\x00", 0},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			s.write(name, test.text)
			chain := s.once(name)
			assert.Equal(t, rows(1, 3), data(chain))
			assert.Len(t, chain.Failures(), test.faults)
		})
	}
}

func TestHolesAreTheSameForReadsOfAnySize(t *testing.T) {
	const text, want = "ab\x00c\n\x00\x00d\x00\x00\x00\x00\x00\x00e\x00\x00\x00f\n", "ab\x00c\nd\x00\x00\x00\ne\x00\x00\x00f\n"
	for _, source := range []io.Reader{strings.NewReader(text), iotest.OneByteReader(strings.NewReader(text))} {
		got, err := io.ReadAll(&holeFilter{text: source})
		require.NoError(t, err)
		assert.Equal(t, want, string(got))
	}
}

func TestABareNaNDoesNotSpoilItsRow(t *testing.T) {
	s := newSite(t)
	s.write("a.jsonl", `{"n":NaN,"m":1}`+"\n")
	chain := s.once("a.jsonl")
	assert.Len(t, chain.Taken(), 1)
	assert.Empty(t, chain.Failures())
}
