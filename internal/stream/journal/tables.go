package journal

import (
	"fmt"
	"io"
	"iter"
	"os"
	"strings"

	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/stream/codec"
)

// Tables are the rows that the log after a checkpoint was joined with. They change
// seldom, so they have a file of their own, which is named for their version.
type Tables struct {
	// Version is empty when there are none.
	Version string
	Rows    iter.Seq[engine.Row]
}

// tableRow is a row of the table that its Stream names.
type tableRow engine.Row

func (r *tableRow) transfer(c *codec.Codec) {
	codec.Text(c, 7, &r.Stream)
	codec.Text(c, 20, &r.JSON)
}

func (r *tableRow) AppendTo(b []byte) []byte {
	c := codec.Codec{Bytes: append(b, kindTableRow)}
	r.transfer(&c)
	return c.Bytes
}

func (j *Journal) saveTables(t Tables) error {
	name := tablesPrefix + t.Version
	if _, saved := j.dir.Size(name); saved || t.Version == "" {
		return nil
	}
	return j.dir.Replace(name, func(w io.Writer) error {
		return writeWhole(w, tablesMagic, &header{tables: t.Version}, func(yield func(Record) bool) {
			for row := range t.Rows {
				if !yield((*tableRow)(&row)) {
					return
				}
			}
		})
	})
}

// rewindTables leaves the tables as they are if their former rows cannot be read.
func (r *recovery) rewindTables(version string) {
	var rows []engine.Row
	loaded, err := r.dir.Load(tablesPrefix+version, func(file io.Reader) (err error) {
		rows, err = readTables(file, version)
		return err
	})
	switch {
	case loaded:
		r.Rewind(rows)
	case err == nil:
		r.Report(fmt.Errorf("%s: %w", r.dir.Path(tablesPrefix+version), os.ErrNotExist))
	default:
		r.Report(err)
	}
}

func readTables(file io.Reader, version string) ([]engine.Row, error) {
	h, f, err := readHeader(file, tablesMagic)
	if err != nil {
		return nil, err
	}
	if h.tables != version {
		return nil, errMisnamed
	}
	records, err := readWhole(f)
	rows := make([]engine.Row, len(records))
	for i, record := range records {
		if err := decode(record, kindTableRow, (*tableRow)(&rows[i]).transfer); err != nil {
			return nil, err
		}
	}
	return rows, err
}

func isTablesName(name string) bool {
	return strings.HasPrefix(name, tablesPrefix) && !strings.Contains(name, ".")
}
