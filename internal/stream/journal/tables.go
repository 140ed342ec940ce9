package journal

import (
	"fmt"
	"io"
	"iter"
	"os"
	"strings"

	"github.com/weirsql/weir/engine"
)

// Tables are the rows that the log after a checkpoint was joined with. They change
// seldom, so they have a file of their own, which is named for their version.
type Tables struct {
	// Version is empty when there are none.
	Version string
	Rows    iter.Seq[engine.Row]
}

func (j *Journal) saveTables(t Tables) error {
	name := tablesPrefix + t.Version
	if _, err := os.Stat(j.dir.Path(name)); t.Version == "" || err == nil {
		return nil
	}
	return j.dir.Replace(name, func(w io.Writer) error {
		return writeRecords(w, appendFileHeader(nil, tablesMagic, &Record{Tables: t.Version}), func(yield func(*Record) bool) {
			for row := range t.Rows {
				if !yield(&Record{Kind: kindTableRow, Stream: row.Stream, Data: row.JSON}) {
					return
				}
			}
		})
	})
}

// rewindTables leaves the tables as they are if their former rows cannot be read.
func (j *Journal) rewindTables(version string, r Recovery) {
	var rows []engine.Row
	loaded, err := j.dir.Load(tablesPrefix+version, func(file io.Reader) error {
		header, records, _, err := readRecords(file, tablesMagic)
		if err == nil && header.Tables != version {
			return errMisnamed
		}
		for _, record := range records {
			rows = append(rows, engine.Row{Stream: record.Stream, JSON: record.Data})
		}
		return err
	})
	switch {
	case loaded:
		r.Rewind(rows)
	case err == nil:
		r.Report(fmt.Errorf("%s: %w", j.dir.Path(tablesPrefix+version), os.ErrNotExist))
	default:
		r.Report(err)
	}
}

func isTablesName(name string) bool {
	return strings.HasPrefix(name, tablesPrefix) && !strings.Contains(name, ".")
}
