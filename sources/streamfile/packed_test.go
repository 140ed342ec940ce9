package streamfile

import (
	"fmt"
	"math/rand/v2"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/components/metrics"
	"github.com/weirsql/weir/sources/internal/sourcetest"
)

func TestAFollowedFileThatIsCompressedIsNotReadAgain(t *testing.T) {
	for _, name := range []string{"app.log", "app.log.1", "app-2025-03-01.log"} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			s.write("app.log", lines(1, 2))
			chain := s.start("", following)
			s.expect(chain, 1, 2)
			s.rename("app.log", name)
			s.append(name, lines(3, 3))
			s.expect(chain, 1, 3)
			s.pack(name)
			s.append("z.log", lines(4, 4))
			s.expect(chain, 1, 4)
			chain.Close()

			// The second row comes after a look that knows nothing of the plain file.
			chain = s.start("", following)
			for n := 5; n <= 6; n++ {
				s.append("z.log", lines(n, n))
				s.expect(chain, 5, n)
			}
			assert.Empty(t, chain.Log())
		})
	}
}

func TestFilesThatWereRotatedAndCompressedDuringAStop(t *testing.T) {
	for _, read := range []int{0, 2, 1000} {
		t.Run(fmt.Sprint(read), func(t *testing.T) {
			s, text := newSite(t), "n\n"
			for n := 1; n <= read; n++ {
				text += fmt.Sprintln(n)
			}
			s.write("a.csv.4.gz", gzipped("n\n0\n"))
			s.write("a.csv", text)
			s.age("a.csv.4.gz", "a.csv")
			assert.Equal(t, rows(1, read), data(s.once("a.csv")))
			s.append("a.csv", fmt.Sprintln(read+1))
			for n := 1; n <= 3; n++ {
				s.rename("a.csv", fmt.Sprint("a.csv.", 4-n))
				s.write("a.csv", "n\n"+fmt.Sprintln(read+1+n))
			}
			s.pack("a.csv.3")
			s.pack("a.csv.2")
			s.write("a.csv.1.gz", "\x1f\x8b") // under way
			chain := s.start("a.csv", following)
			s.expect(chain, read+1, read+4)
			assert.Empty(t, chain.Log())
		})
	}
}

func TestAFileThatWasRenamedBeforeItsExtensionAndCompressedDuringAStop(t *testing.T) {
	s := newSite(t)
	s.write("app.log", lines(1, 1))
	assert.Equal(t, rows(1, 1), data(s.once("")))
	s.append("app.log", lines(2, 2))
	s.rename("app.log", "app-2025-03-01T08-00-00.000.log")
	s.write("app.log", lines(3, 3))
	s.pack("app-2025-03-01T08-00-00.000.log")
	s.expect(s.start("", following), 2, 3)
}

func TestAFileWithNoRowsIsFilledCopiedTruncatedAndCompressedUnseen(t *testing.T) {
	for _, header := range []string{"", "n\n"} {
		t.Run(header, func(t *testing.T) {
			s := newSite(t)
			s.write("a.csv", header)
			s.age("a.csv")
			assert.Empty(t, data(s.once("a.csv")))
			s.write("a.csv.2.gz", gzipped("n\n1\n"))
			s.write("a.csv.1", "n\n2\n")
			s.write("a.csv", "n\n3\n")
			s.expect(s.start("a.csv", following), 1, 3)
		})
	}
}

func TestAnEmptyFileDoesNotPassForTheCompressedOneBeforeIt(t *testing.T) {
	s := newSite(t)
	s.write("app.log", lines(1, 1))
	chain := s.start("app.log", following)
	s.expect(chain, 1, 1)
	s.rename("app.log", "app.log.1")
	s.write("app.log", "")
	s.age("app.log")
	s.append("app.log.1", lines(2, 2))
	s.expect(chain, 1, 2)
	s.pack("app.log.1")
	for n := 3; n <= 4; n++ {
		s.append("app.log", lines(n, n))
		s.expect(chain, 1, n)
	}
}

func TestFilesThatWereRotatedAndCompressedWhileTheChainStalled(t *testing.T) {
	s := newSite(t)
	s.write("app.log", lines(1, 1))
	s.age("app.log")
	chain := s.start("app.log", following)
	s.expect(chain, 1, 1)
	chain.Refuse("storage")
	s.append("app.log", lines(2, 2))
	chain.AwaitSource(func(figures metrics.Source) bool { return figures.Retries > 0 })
	s.age("app.log")
	for n := 3; n <= 5; n++ {
		s.rename("app.log", fmt.Sprint("app.log.", 6-n))
		s.write("app.log", lines(n, n))
		s.pack(fmt.Sprint("app.log.", 6-n))
	}
	chain.Refuse("")
	s.expect(chain, 1, 5)
}

func TestAFileThatHasTheIDOfAnEarlierOneKeepsItsTurn(t *testing.T) {
	s := newSite(t)
	s.write("a.csv", "n\n")
	s.once("a.csv")
	s.rename("a.csv", "a.csv.1")
	s.write("a.csv", "n\n1\n")
	s.age("a.csv")
	assert.Equal(t, rows(1, 1), data(s.once("a.csv")))
	s.append("a.csv", "2\n")
	s.age("a.csv")
	s.rename("a.csv", "a.csv.2")
	s.pack("a.csv.2")
	s.write("a.csv.1", "n\n3\n") // in place, as if its id had been used again
	s.write("a.csv", "n\n4\n")
	s.expect(s.start("a.csv", following), 2, 4)
}

func TestASecondRunGoesOnInTheCompressedForm(t *testing.T) {
	s := newSite(t)
	s.write("a.csv", "n\n1\n")
	s.write("b.csv", "n\n2\n")
	assert.Equal(t, rows(1, 2), data(s.once("")))
	s.append("a.csv", "3\n")
	s.pack("a.csv")
	s.write("b.csv.gz", gzipped("n\n4\n5\n")) // other rows, under the same name
	require.NoError(t, os.Remove(s.path("b.csv")))
	assert.Equal(t, rows(3, 5), data(s.once("")))
	assert.Empty(t, data(s.once("")))
}

// Files of any number of rows, or none, are rotated in each way, seen and unseen.
func TestRandomRotationsWithCompression(t *testing.T) {
	for _, how := range []string{"rename", "copy"} {
		for _, plain := range []int{0, 1, 99} { // so many rotated forms are not compressed
			for seed := range uint64(3) {
				t.Run(fmt.Sprint(how, plain, "/", seed), func(t *testing.T) {
					s, random := newSite(t), rand.New(rand.NewPCG(seed, uint64(plain)))
					text, written, read, clock := "n\n", 0, 0, time.Unix(1_700_000_000, 0)
					touch := func(name string) {
						clock = clock.Add(time.Second)
						require.NoError(t, os.Chtimes(s.path(name), time.Time{}, clock))
					}
					dated := func(day int) string { return fmt.Sprint("a.csv-", 20250300+day) }
					s.write("a.csv", text)
					touch("a.csv")
					s.once("a.csv")
					for day := range 12 {
						for range random.IntN(2) * 3 {
							written++
							text += fmt.Sprintln(written)
							s.append("a.csv", fmt.Sprintln(written))
							touch("a.csv")
						}
						if how == "rename" {
							s.rename("a.csv", dated(day))
						} else {
							s.write(dated(day), text)
							touch(dated(day))
						}
						text = "n\n"
						s.write("a.csv", text)
						touch("a.csv")
						if day >= plain {
							s.pack(dated(day - plain))
						}
						if random.IntN(3) == 0 || day == 11 {
							chain := s.start("a.csv", following)
							s.expect(chain, read+1, written)
							chain.AwaitSource(sourcetest.Connected)
							chain.Close()
							read = written
						}
					}
				})
			}
		}
	}
}
