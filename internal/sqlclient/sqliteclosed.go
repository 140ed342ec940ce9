//go:build !no_sqlite

package sqlclient

import (
	"context"
	"database/sql/driver"
	"errors"
	"io"
	"os"
	"time"
)

// closedFile reads a database in WAL mode that is all in its main file. SQLite can do that only
// with no lock, so rows are given out only once the file is seen not to have changed while they were read.
type closedFile struct {
	path string
	// conn, if it is not nil, may have cached the file as it was.
	conn driver.Conn
	was  os.FileInfo
}

// inUseError is why a database cannot be read as a closed one now.
type inUseError struct{ cause string }

func (e *inUseError) Error() string { return e.cause }

func isSameVersion(a, b os.FileInfo) bool {
	return os.SameFile(a, b) && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime())
}

// isFresh reports whether a further write could leave the file's time as it is. Some file systems count in steps of two seconds.
func isFresh(file os.FileInfo) bool {
	step := 20 * time.Millisecond
	if file.ModTime().Nanosecond() == 0 {
		step += 2 * time.Second
	}
	return time.Since(file.ModTime()).Abs() < step
}

func (f *closedFile) open() error {
	now, err := os.Stat(f.path)
	switch {
	case err != nil:
		return err
	case hasLog(f.path):
		return &inUseError{f.path + " has a -wal file, which can be read only with its -shm file, and with the right to read both"}
	case f.conn != nil && isSameVersion(f.was, now):
		return nil
	case isFresh(now):
		return f.changed()
	}
	if err := f.close(); err != nil {
		return err
	}
	conn, err := openSQLite(f.path, "immutable=1")
	if err == nil {
		f.conn, f.was = conn, now
	}
	return err
}

func (f *closedFile) changed() error {
	return &inUseError{f.path + " was written to while it was read"}
}

// check takes the outcome of some reading, whose error may only be due to a change.
func (f *closedFile) check(outcome error) error {
	now, err := os.Stat(f.path)
	if err != nil || !isSameVersion(f.was, now) {
		return f.changed()
	}
	return outcome
}

func (f *closedFile) close() (err error) {
	if f.conn != nil {
		err = f.conn.Close()
		f.conn = nil
	}
	return err
}

func (f *closedFile) query(ctx context.Context, text string, args []driver.NamedValue) (driver.Rows, error) {
	if err := f.open(); err != nil {
		return nil, err
	}
	rows, err := f.conn.(driver.QueryerContext).QueryContext(ctx, text, args)
	if err != nil {
		return nil, f.check(err)
	}
	checked := &checkedRows{RowsColumnTypeDatabaseTypeName: rows.(driver.RowsColumnTypeDatabaseTypeName), file: f}
	if err := checked.readAhead(); err != nil {
		return nil, errors.Join(err, rows.Close())
	}
	return checked, nil
}

// checkedRows reads ahead, so that most statements are over, and can be tried again, before they give their first row.
type checkedRows struct {
	driver.RowsColumnTypeDatabaseTypeName
	file *closedFile
	// ahead has the values of the rows that are checked, and isOver is set if there are no others.
	ahead  []driver.Value
	isOver bool
}

func (r *checkedRows) readAhead() error {
	const mostBytes, valueBytes = 4 << 20, 32
	row := make([]driver.Value, len(r.Columns()))
	for bytes := 0; bytes < mostBytes; {
		err := r.RowsColumnTypeDatabaseTypeName.Next(row)
		r.isOver = errors.Is(err, io.EOF)
		if r.isOver {
			break
		}
		if err != nil {
			return r.file.check(err)
		}
		r.ahead = append(r.ahead, row...) // the driver copies text and bytes
		for _, value := range row {
			text, _ := value.(string)
			binary, _ := value.([]byte)
			bytes += valueBytes + len(text) + len(binary)
		}
	}
	return r.file.check(nil)
}

func (r *checkedRows) Next(row []driver.Value) error {
	if len(r.ahead) == 0 && !r.isOver {
		if err := r.readAhead(); err != nil {
			return err
		}
	}
	if len(r.ahead) == 0 {
		return io.EOF
	}
	r.ahead = r.ahead[copy(row, r.ahead):]
	return nil
}
