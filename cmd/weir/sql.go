package main

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/rowfile"
)

// sqlSource is a command's SQL, in a file or else in its first argument, and
// the flags that change what the SQL means.
type sqlSource struct {
	path   string
	batch  bool
	tables namedFiles
	// formerTables are those that only the query before an edit may join.
	formerTables []string
}

func (s *sqlSource) addFlags(cmd *cobra.Command) {
	cmd.Flags().SortFlags = false
	cmd.Flags().StringVarP(&s.path, "file", "f", "", "read the SQL from `FILE`")
	cobra.CheckErr(cmd.MarkFlagFilename("file", "sql"))
	cmd.Flags().BoolVar(&s.batch, "batch", false, "treat the whole input as one table")
	cmd.Flags().Var(&s.tables, "table", "a table that the query joins; repeat it for each")
}

// args accepts the SQL and at most extra arguments after it.
func (s *sqlSource) args(extra int) cobra.PositionalArgs {
	return withUsage(func(_ *cobra.Command, args []string) error {
		switch {
		case s.path == "" && len(args) == 0:
			return errors.New("give the SQL, or a file that holds it with -f")
		case len(s.rest(args)) > extra:
			return fmt.Errorf("unexpected argument %q; the SQL goes in quotes, or in a file given with -f", s.rest(args)[extra])
		}
		return nil
	})
}

// rest returns the arguments after the SQL.
func (s *sqlSource) rest(args []string) []string {
	if s.path == "" {
		return args[1:]
	}
	return args
}

// compile also returns a table, still empty, for each of s.tables.
func (s *sqlSource) compile(cmd *cobra.Command, args []string, options ...engine.Option) (*engine.Query, []*engine.Table, error) {
	own, tables := s.options()
	query, err := s.compileText(args, append(options, own...))
	if err != nil {
		return nil, nil, err
	}
	if err := s.tables.onlyOf(append(query.Tables(), s.formerTables...), "table"); err != nil {
		return nil, nil, usageError(cmd, fmt.Errorf("--table: %w", err))
	}
	return query, tables, nil
}

func (s *sqlSource) options() (options []engine.Option, tables []*engine.Table) {
	if s.batch {
		options = append(options, engine.WithBatch())
	}
	for i, file := range s.tables.files {
		tables = append(tables, engine.NewTable(file.name))
		options = append(options, engine.WithTable(tables[i]))
	}
	return options, tables
}

func (s *sqlSource) compileText(args []string, options []engine.Option) (*engine.Query, error) {
	if s.path == "" {
		query, err := engine.Compile(args[0], options...)
		if err != nil {
			if _, statErr := os.Stat(args[0]); statErr == nil {
				return nil, fmt.Errorf("%s is a file where the SQL should be; put the SQL first, or give its file with -f", args[0])
			}
		}
		return query, err
	}
	return compileFile(s.path, options)
}

func compileFile(path string, options []engine.Option) (*engine.Query, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	// One byte more than the limit lets the engine name it.
	sql, err := io.ReadAll(io.LimitReader(rowfile.Decode(file), engine.MaxSQLBytes+1))
	if err != nil {
		return nil, err
	}
	query, err := engine.Compile(string(sql), options...)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return query, nil
}
