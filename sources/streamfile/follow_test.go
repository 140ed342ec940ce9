package streamfile

import (
	"fmt"
	"math/rand/v2"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/components/metrics"
	"github.com/weirsql/weir/sources/internal/source"
)

func TestHalfARowWaitsForItsOtherHalf(t *testing.T) {
	for name, halves := range map[string][2]string{
		"a.jsonl": {lines(1, 1) + `{"n"`, ":2}\n"},
		"a.json":  {`[{"n":1},{"n"`, ":2}"},
		"a.csv":   {"n\r\n1\r\n\"", "2\"\r\n"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			s.write(name, halves[0])
			chain := s.start(name, following)
			s.expect(chain, 1, 1)
			s.append(name, halves[1])
			s.expect(chain, 1, 2)
			assert.Empty(t, chain.Failures())
		})
	}
}

func TestCloseAfterEndsALastLine(t *testing.T) {
	s := newSite(t)
	s.write("a.csv", "n\n1\n2")
	chain := s.start("", following, keys{"closeAfter": "10ms"})
	s.expect(chain, 1, 2)
	s.append("a.csv", "\n3")
	s.expect(chain, 1, 3)
}

// rotations end app.log with a row that has not been read, and start another.
var rotations = map[string]func(s site, last, next string){
	"rename": func(s site, last, next string) {
		s.append("app.log", last)
		s.rename("app.log", "app.log.1")
		s.write("app.log", next)
	},
	"rename with a date, and a late writer": func(s site, last, next string) {
		s.rename("app.log", "app.log-20250301")
		s.append("app.log-20250301", last)
		s.write("app.log", next)
	},
	"copy and truncate": func(s site, last, next string) {
		s.append("app.log", last)
		content, err := os.ReadFile(s.path("app.log"))
		require.NoError(s, err)
		s.write("app.log.1", string(content))
		s.write("app.log", next)
	},
}

func TestRotationLosesAndRepeatsNothing(t *testing.T) {
	for how, rotate := range rotations {
		for _, path := range []string{"app.log", "*"} {
			for _, stopped := range []bool{false, true} {
				t.Run(fmt.Sprintf("%s/%s/stopped=%t", how, path, stopped), func(t *testing.T) {
					s := newSite(t)
					s.write("app.log", "n\n1\n2\n")
					chain, first := s.start(path, following), 1
					s.expect(chain, 1, 2)
					if stopped {
						chain.Close()
					}
					rotate(s, "3\n", "n\n4\n5\n6\n7\n")
					if stopped {
						chain, first = s.start(path, following), 3
					}
					s.expect(chain, first, 7)
					s.write("app.log.2.gz", gzipped("n\n1\n2\n3\n"))
					for n := 8; n <= 9; n++ {
						s.append("app.log", fmt.Sprintln(n))
						s.expect(chain, first, n)
					}
					assert.Empty(t, chain.Log())
				})
			}
		}
	}
}

func TestSeveralRotationsDuringAStop(t *testing.T) {
	s := newSite(t)
	s.write("app.log.4", lines(0, 0))
	s.write("app.log", lines(1, 1))
	chain := s.start("app.log", following)
	s.expect(chain, 1, 1)
	chain.Close()
	s.append("app.log", `{"n":2}`)
	for n := 3; n <= 5; n++ {
		s.rename("app.log", fmt.Sprintf("app.log.%d", 6-n))
		s.write("app.log", lines(n, n))
	}
	s.expect(s.start("app.log", following), 2, 5)
}

func TestAFileThatCameAndWasRotatedDuringAStop(t *testing.T) {
	s := newSite(t)
	s.write("app.log", lines(1, 1))
	chain := s.start("app.log", following)
	s.expect(chain, 1, 1)
	s.rename("app.log", "app.log-20250301")
	s.append("app.log-20250301", lines(2, 2))
	s.expect(chain, 1, 2)
	chain.Close()
	s.write("app.log-20250302", lines(3, 3))
	s.write("app.log", lines(4, 4))
	s.expect(s.start("app.log", following), 3, 4)
}

func TestARotationDuringABacklogKeepsTheOrder(t *testing.T) {
	s := newSite(t)
	s.write("app.log", lines(1, 1))
	s.once("app.log")
	const last = 3 * source.MaxBatch
	s.append("app.log", lines(2, last))
	s.rename("app.log", "app.log.2")
	s.write("app.log.1", lines(last+1, last+1))
	s.write("app.log", lines(last+2, last+2))
	s.age("app.log.2")

	chain := s.start("app.log", following)
	chain.Refuse("storage")
	chain.AwaitSource(func(figures metrics.Source) bool { return figures.Retries > 0 || figures.Taken > last })
	s.rename("app.log.2", "app.log.3")
	s.rename("app.log.1", "app.log.2")
	chain.Refuse("")
	s.expect(chain, 2, last+2)
}

func TestAnEmptyFileIsFilledCopiedAndTruncatedUnseen(t *testing.T) {
	for _, truncated := range []bool{true, false} {
		t.Run(fmt.Sprint(truncated), func(t *testing.T) {
			s := newSite(t)
			s.write("app.log.9", lines(0, 0))
			s.write("app.log", "")
			s.age("app.log.9", "app.log")
			assert.Empty(t, data(s.once("app.log")))
			s.write("app.log.1", lines(1, 2))
			if truncated {
				s.write("app.log", lines(3, 3))
			} else {
				s.write("app.log", lines(1, 3))
			}
			chain := s.start("app.log", following)
			s.expect(chain, 1, 3)
			s.append("app.log", lines(4, 4))
			s.expect(chain, 1, 4)
		})
	}
}

func TestAFileWithOnlyAHeaderIsFilledCopiedAndTruncatedUnseen(t *testing.T) {
	s := newSite(t)
	s.write("a.csv.9", "n\n0\n")
	s.write("a.csv", "n\n")
	s.age("a.csv.9", "a.csv")
	assert.Empty(t, data(s.once("a.csv")))
	s.write("a.csv.1", "n\n1\n")
	s.write("a.csv", "n\n2\n")
	s.expect(s.start("a.csv", following), 1, 2)
}

func TestAWriterThatDoesNotAppendLeavesZerosAfterATruncation(t *testing.T) {
	s := newSite(t)
	writer, err := os.Create(s.path("app.log"))
	require.NoError(t, err)
	defer writer.Close()
	const before = 20_000 // for a hole of several reads
	_, err = writer.WriteString(lines(1, before))
	require.NoError(t, err)
	chain := s.start("app.log", following)
	s.expect(chain, 1, before)
	s.write("app.log.1", lines(1, before))
	require.NoError(t, os.Truncate(s.path("app.log"), 0))
	_, err = writer.WriteString(lines(before+1, before+2))
	require.NoError(t, err)
	s.expect(chain, 1, before+2)
	assert.Empty(t, chain.Log())
}

func TestADeletedFileIsReadToItsEnd(t *testing.T) {
	s := newSite(t)
	s.write("app.log", lines(1, 1))
	chain := s.start("app.log", following)
	s.expect(chain, 1, 1)
	writer, err := os.OpenFile(s.path("app.log"), os.O_APPEND|os.O_WRONLY, 0)
	require.NoError(t, err)
	defer writer.Close()
	require.NoError(t, os.Remove(s.path("app.log")))
	_, err = writer.WriteString(lines(2, 2))
	require.NoError(t, err)
	s.write("app.log", lines(3, 3))
	s.expect(chain, 1, 3)
}

func TestATruncatedFileIsReadAgainAndReported(t *testing.T) {
	s := newSite(t)
	s.write("app.log", lines(1, 2))
	chain := s.start("app.log", following)
	s.expect(chain, 1, 2)
	s.write("app.log", lines(3, 5))
	s.expect(chain, 1, 5)
	assert.Contains(t, chain.Log(), "app.log is read again from its start")
}

func TestALongerCopyPutInItsPlaceGoesOn(t *testing.T) {
	s := newSite(t)
	s.write("a.jsonl", lines(1, 2))
	chain := s.start("", following)
	s.expect(chain, 1, 2)
	s.write(".a.jsonl.x1", lines(1, 3))
	s.rename(".a.jsonl.x1", "a.jsonl")
	s.expect(chain, 1, 3)
}

func TestMoreFilesThanStayOpen(t *testing.T) {
	s := newSite(t)
	const files = maxOpen + 6
	chain := s.start("", following, keys{"stateDir": ""})
	for round := range 3 {
		for i := range files {
			s.append(fmt.Sprintf("%d.jsonl", i), lines(round*files+i, round*files+i))
		}
		chain.Await((round + 1) * files)
	}
	assert.ElementsMatch(t, rows(0, 3*files-1), data(chain))
}

// A writer tears its rows and rotates as it likes, while the reader is stopped and started.
func TestRandomWritesRotationsAndRestarts(t *testing.T) {
	for seed := range uint64(6) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			s, random := newSite(t), rand.New(rand.NewPCG(seed, 1))
			s.write("app.log", lines(1, 1))
			chain, written := s.start("app.log", following), 1
			s.expect(chain, 1, 1)
			var got []string
			for step := range 60 {
				count := 1 + random.IntN(20)
				text := lines(written+1, written+count)
				torn := random.IntN(len(text))
				s.append("app.log", text[:torn])
				switch random.IntN(6) {
				case 0:
					chain.Close()
					got, chain = append(got, data(chain)...), s.start("app.log", following)
				case 1, 2:
					chain.Await(written - len(got))
				}
				s.append("app.log", text[torn:])
				written += count
				if random.IntN(5) == 0 {
					s.rename("app.log", fmt.Sprintf("app.log-%d", 20250300+step))
				}
			}
			s.append("app.log", "")
			chain.Await(written - len(got))
			assert.Equal(t, rows(1, written), append(got, data(chain)...))
		})
	}
}
