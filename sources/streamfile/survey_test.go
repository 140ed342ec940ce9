package streamfile

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/sources/internal/source"
	"github.com/weirsql/weir/sources/internal/sourcetest"
)

// table returns a CSV file with the rows from..to.
func table(from, to int) string {
	text := "n\n"
	for n := from; n <= to; n++ {
		text += fmt.Sprintln(n)
	}
	return text
}

// stage is a site in virtual time, where each file that is written is later than the one before.
type stage struct {
	site
	clock time.Time
}

func onStage(t *testing.T, play func(s *stage)) {
	t.Helper()
	s := &stage{newSite(t), time.Unix(1_700_000_000, 0)}
	synctest.Test(t, func(t *testing.T) {
		s.T = t
		play(s)
	})
}

func (s *stage) write(name, text string) {
	s.Helper()
	require.NoError(s, os.MkdirAll(filepath.Dir(s.path(name)), 0o700))
	s.site.write(name, text)
	s.clock = s.clock.Add(time.Second)
	require.NoError(s, os.Chtimes(s.path(name), time.Time{}, s.clock))
}

// follow returns a reader that has read what is there.
func (s *stage) follow(path string) *reader {
	s.Helper()
	r := newReader(s.T, s.path(path))
	r.read()
	return r
}

func TestKinship(t *testing.T) {
	for want, names := range map[kinship][]string{
		certain:   {"app.log.1", "app.log.12.gz", "app.log-20250301", "app.log20250301", "app.log.2025-03-01T08:00:00+0100.zst", "/old/app.log_1"},
		likely:    {"app.1.log", "app.1.log.gz", "app-20250301.log", "app_2025-03-01_08.log", "app.log.1.old", "app.log-20250301.txt.bz2", "app-2025-W09.log"},
		possible:  {"app-1.log", "app_12.log", "app-old.log", "app.log.bak"},
		unrelated: {"app.log", "app.log.gz", "apple.log", "app1.log", "app.log.tmp", "app.log.1.part", "app.log.1.md5", "app.log.1.lz4", "app.1.csv"},
	} {
		for _, name := range names {
			assert.Equal(t, want, kinshipOf(name, "app.log"), name)
		}
	}
	assert.Equal(t, unrelated, kinshipOf("part-120250301.csv", "part-1.csv"))
	assert.Equal(t, likely, kinshipOf("app.1.log", "app"))
}

func TestACopyUnderAnyNameIsNotReadAgain(t *testing.T) {
	for _, name := range []string{"app.1.log", "app-20250301.log", "app-old.log", "before.log", "before.log.gz"} {
		for _, stopped := range []bool{false, true} {
			t.Run(fmt.Sprint(name, "/stopped=", stopped), func(t *testing.T) {
				onStage(t, func(s *stage) {
					s.write("app.log", table(1, 2))
					r, step, whole := s.follow("*"), func() {}, table(1, 3)
					r.stop()
					if !stopped {
						step = r.read
					}
					s.write("app.log", whole)
					if isPacked(name) {
						whole = gzipped(whole)
					}
					for _, length := range []int{0, len(whole) / 2, len(whole)} {
						s.write(name, whole[:length])
						step()
					}
					s.write("app.log", table(4, 4))
					r.expect(1, 4)
					pass(rotationGrace)
					r.expect(1, 4)
					assert.Equal(s, []string{"app.log"}, slices.Compact(r.topics))
				})
			})
		}
	}
}

func TestACopyThatLacksRowsWhichWereReadIsNotReadAgain(t *testing.T) {
	for _, name := range []string{"app.1.log", "before.log", "old/app.log.1.gz"} {
		t.Run(strings.ReplaceAll(name, "/", "_"), func(t *testing.T) {
			onStage(t, func(s *stage) {
				s.write("app.log", table(1, 2))
				r := s.follow("*.log")
				if isPacked(name) {
					s.write(name, gzipped(table(1, 2)))
				} else {
					s.write(name, table(1, 2))
				}
				s.write("app.log", table(1, 3))
				r.expect(1, 3)
				r.stop()
				s.write("app.log", table(4, 4))
				r.expect(1, 4)
				pass(rotationGrace)
				r.expect(1, 4)
			})
		})
	}
}

func TestAFileThatOnlyHasTheSameLineOfUnitsIsNoCopy(t *testing.T) {
	onStage(t, func(s *stage) {
		s.write("current.csv", "n\n0\n1\n2\n")
		r := s.follow("*.csv")
		s.write("current.csv", "")
		s.write("other.csv", "n\n0\n3\n")
		r.read()
		assert.Equal(s, slices.Concat(rows(0, 2), rows(0, 0), rows(3, 3)), r.rows)
	})
}

func TestAnOpenFileThatIsFilledAndCompressedUnseenIsReadOnce(t *testing.T) {
	onStage(t, func(s *stage) {
		s.write("a.csv", "n\n")
		r := s.follow("*")
		s.write("a.csv", table(1, 2))
		s.pack("a.csv")
		r.expect(1, 2)
		pass(rotationGrace)
		r.expect(1, 2)
	})
}

func TestTheNextFileUnderATemporaryNameHoldsNothingUp(t *testing.T) {
	onStage(t, func(s *stage) {
		s.write("a.csv", table(1, 1))
		r := s.follow("a.csv")
		s.rename("a.csv", "a.csv.1")
		s.write("a.csv", table(2, 2))
		s.write("a.csv.tmp", table(3, 3))
		r.expect(1, 2)
	})
}

func TestCopiesOfAFileThatIsNotTruncatedAreNotRead(t *testing.T) {
	onStage(t, func(s *stage) {
		s.write("app.log", table(1, 1))
		r := s.follow("*")
		for n := 2; n <= 4; n++ {
			s.write(fmt.Sprintf("app-2025030%d.log.gz", n), gzipped(table(1, n-1)))
			s.write("app.log", table(1, n))
			r.expect(1, n)
			pass(rotationGrace)
			r.expect(1, n)
			r.stop()
		}
	})
}

func TestAFileOfItsOwnWithTheSameRowsIsRead(t *testing.T) {
	for _, name := range []string{"other.csv", "sensor-1.csv"} {
		t.Run(name, func(t *testing.T) {
			onStage(t, func(s *stage) {
				s.write("sensor.csv", table(1, 1))
				r := s.follow("*.csv")
				s.write(name, table(1, 1))
				r.read()
				pass(copyPatience)
				r.read()
				assert.Equal(s, []string{"sensor.csv", name}, r.topics)
			})
		})
	}
}

func TestAFileThatStartsAsADeletedOneDidIsReadWhole(t *testing.T) {
	onStage(t, func(s *stage) {
		s.write("a.csv", table(1, 1))
		r := s.follow("*.csv")
		r.stop()
		require.NoError(s, os.Rename(s.path("a.csv"), filepath.Join(s.stateDir, "a.csv")))
		s.write("b.csv", table(1, 2))
		r.read()
		assert.Equal(s, slices.Concat(rows(1, 1), rows(1, 2)), r.rows)
	})
}

func TestACompressedFileBesideAPlainOneIsReadIfItHasOtherRows(t *testing.T) {
	onStage(t, func(s *stage) {
		s.write("a.csv", table(1, 1))
		s.write("a.csv.gz", gzipped(table(1, 1)))
		s.write("b.csv", table(2, 2))
		r := s.follow("*")
		s.write("b.csv.gz", gzipped(table(3, 3)))
		r.expect(1, 3)
	})
}

func TestFilesWithSimilarNamesAreNotGenerations(t *testing.T) {
	for _, rowsBefore := range []int{0, 1} {
		t.Run(fmt.Sprint(rowsBefore), func(t *testing.T) {
			onStage(t, func(s *stage) {
				s.write("app.log", table(1, rowsBefore))
				r := s.follow("app.log")
				r.stop()
				s.write("app.log", table(1, 2))
				s.rename("app.log", "app.log.1")
				for _, other := range []string{"app-2.log", "app.2.log", "app.log.1.md5", "app.log.bak", "backup/app.log.2"} {
					s.write(other, table(90, 90))
				}
				s.write("app.log", table(3, 3))
				r.expect(1, 3)
			})
		})
	}
}

func TestGenerationsFollowTheNamesThatRotationIsSeenToGive(t *testing.T) {
	for _, format := range []string{"app-%d.log", "app.log.bak%d", "app-2025-03-0%dT08-00-00.000.log"} {
		t.Run(format, func(t *testing.T) {
			onStage(t, func(s *stage) {
				s.write("app.log", table(1, 1))
				r := s.follow("app.log")
				r.stop()
				for n := 1; n <= 3; n++ {
					s.rename("app.log", fmt.Sprintf(format, n))
					s.write("app.log", table(n+1, n+1))
				}
				r.expect(1, 4)
			})
		})
	}
}

func TestAnotherWritersFormsAreNotTakenForThoseOfAnEmptyFile(t *testing.T) {
	for _, form := range []string{"../other/app.log.1", "../other/old/app.log.1", "../old/app.log.1"} {
		t.Run(strings.ReplaceAll(form, "/", "_"), func(t *testing.T) {
			onStage(t, func(s *stage) {
				s.write("app.log", "")
				r := s.follow("app.log")
				s.write(form, table(90, 90))
				s.write("../other/app.log", table(91, 91))
				s.write("app.log", table(1, 1))
				r.expect(1, 1)
			})
		})
	}
}

func TestLaterGenerationsAreReadWhenTheKnownOneIsDeleted(t *testing.T) {
	onStage(t, func(s *stage) {
		s.write("app.log.1", table(90, 90))
		s.write("app.log", table(1, 1))
		r := s.follow("app.log")
		r.stop()
		s.rename("app.log.1", "app.log.9")
		s.write("app.log.2.gz", gzipped(table(2, 2)))
		s.write("app.log.1", table(3, 3))
		s.write("app.log", table(4, 4))
		r.expect(1, 4)
	})
}

func TestANameThatCameAndWasRotatedDuringAStop(t *testing.T) {
	onStage(t, func(s *stage) {
		s.write("a.log", table(1, 1))
		r := s.follow("*.log")
		r.stop()
		s.write("b.log.2.gz", gzipped(table(2, 2)))
		s.write("b.log.1", table(3, 3))
		s.write("b.log", table(4, 4))
		r.expect(1, 4)
	})
}

func TestAFileThatIsMovedUnderItsOwnNameIsFollowedOnlyForUnreadRows(t *testing.T) {
	onStage(t, func(s *stage) {
		s.write("a.csv", table(1, 1))
		s.write("b.csv", table(2, 2))
		s.write("done/earlier.csv", table(90, 90))
		r := s.follow("*.csv")
		r.stop()
		s.write("b.csv", table(2, 3))
		s.rename("a.csv", "done/a.csv")
		s.rename("b.csv", "done/b.csv")
		r.expect(1, 3)
		assert.Len(s, r.conn.files, 1)
	})
}

func TestFilesThatAreDoneWithDoNotPileUpInThePosition(t *testing.T) {
	onStage(t, func(s *stage) {
		s.write("done/earlier.csv", "")
		r := s.follow("*.csv")
		const count = 2 * maxRetired
		for n := 1; n <= count; n++ {
			name := fmt.Sprint(n, ".csv")
			s.write(name, table(n, n))
			r.read()
			s.rename(name, "done/"+name+".1")
		}
		r.expect(1, count)
		assert.Len(s, r.conn.files, maxRetired)
	})
}

func TestRotatedFormsWithTheExtensionLastComeFirst(t *testing.T) {
	onStage(t, func(s *stage) {
		for n, name := range []string{"app.2.log", "app.1.log", "app.log"} {
			s.write(name, table(n+1, n+1))
		}
		s.follow("*.log").expect(1, 3)
	})
}

func TestRunsWithoutFollowMissNoGeneration(t *testing.T) {
	s := newSite(t)
	s.write("app.log", "")
	s.age("app.log")
	assert.Empty(t, data(s.once("app.log")))
	s.write("app.log.2.gz", gzipped(lines(1, 1)))
	s.age("app.log.2.gz")
	s.write("app.log.1", lines(2, 2))
	s.write("app.log", lines(3, 3))
	assert.Equal(t, rows(1, 3), data(s.once("app.log")))
}

func TestLogrotatesOwnFilesSayWhereToLook(t *testing.T) {
	s := newSite(t)
	root, err := filepath.EvalSymlinks(s.dir)
	require.NoError(t, err)
	far, relative := filepath.Join(root, "far/away/old logs"), filepath.Join(root, "archive")
	for _, dir := range []string{far, relative, s.path("var/log/plant"), s.path("unused")} {
		require.NoError(t, os.MkdirAll(dir, 0o700))
	}
	s.write("a.conf", "/var/log/plant/*.log {\n\tolddir \""+far+"\"\r\n\t# olddir ../../../unused\n\tnoolddir\n}\n")
	s.write("b.conf", "olddir ../../../archive\nolddir /is/not/there\n")
	prepared, err := prepare(config{Path: s.path("var/log/plant/app.log")}, new(source.Host))
	require.NoError(t, err)
	found := prepared.(*settings).look().nearby([]string{s.path("*.conf")}).folders
	assert.ElementsMatch(t, []string{far, relative, filepath.Join(root, "var/log")}, found)
}

func TestAFarFolderIsLearntFromARotationThatIsSeen(t *testing.T) {
	if _, err := os.Stat("/proc/self/fd"); err != nil {
		t.Skip("the system does not say where an open file is")
	}
	onStage(t, func(s *stage) {
		s.write("far/away/other", "")
		s.write("var/log/plant/app.log", table(1, 1))
		r := s.follow("var/log/plant/app.log")
		for n := 1; n <= 3; n++ {
			s.rename("var/log/plant/app.log", fmt.Sprint("far/away/app.log-2025030", n))
			s.write("var/log/plant/app.log", table(n+1, n+1))
			if n == 1 {
				r.read()
				r.stop()
			}
		}
		r.expect(1, 4)
	})
}

func TestTheHostConfinesWhereRotatedFilesAreLookedFor(t *testing.T) {
	s, outside := newSite(t), t.TempDir()
	setup := sourcetest.Setup{
		Type: Type, Keys: keys{"path": "app.log", "follow": true, "pollInterval": "2ms"}, Properties: map[string]string{"workDir": s.dir},
	}
	s.write("app.log", lines(1, 1))
	chain := sourcetest.Start(t, setup)
	s.expect(chain, 1, 1)
	chain.Close()
	s.append("app.log", lines(90, 90))
	require.NoError(t, os.Rename(s.path("app.log"), filepath.Join(outside, "app.log.1")))
	require.NoError(t, os.Symlink(outside, s.path("old")))
	s.write("app.log", lines(2, 2))
	chain = sourcetest.Start(t, setup)
	s.expect(chain, 2, 2)
	assert.Contains(t, chain.Log(), "any rows that it had after line 1 were not read")
}
