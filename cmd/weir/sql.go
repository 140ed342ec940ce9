package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/rowfile"
)

// sqlSource is a command's SQL, in a file or else in its first argument, and
// the flags that change what the SQL means.
type sqlSource struct {
	path    string
	dialect string
	batch   bool
	tables  namedFiles
	// formerTables are those that only the query before an edit may join.
	formerTables []string
	// checksTablesLater is set while those are not known, because that query is in a saved state.
	checksTablesLater bool
}

func (s *sqlSource) addFlags(cmd *cobra.Command) {
	cmd.Flags().SortFlags = false
	cmd.Flags().StringVarP(&s.path, "file", "f", "", "read the SQL from `FILE`")
	cobra.CheckErr(cmd.MarkFlagFilename("file", "sql"))
	cmd.Flags().StringVar(&s.dialect, "dialect", string(engine.DialectWeir), "read the SQL in the dialect `NAME`: weir or ekuiper")
	dialects := []string{string(engine.DialectWeir), string(engine.DialectEKuiper)}
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("dialect", cobra.FixedCompletions(dialects, cobra.ShellCompDirectiveNoFileComp)))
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
	if !s.checksTablesLater {
		err = s.checkTables(cmd, query)
	}
	return query, tables, err
}

func (s *sqlSource) checkTables(cmd *cobra.Command, query *engine.Query) error {
	if err := s.tables.onlyOf(append(query.Tables(), s.formerTables...), "table"); err != nil {
		return usageError(cmd, fmt.Errorf("--table: %w", err))
	}
	return nil
}

// checkEdit refuses an edit whose flush would be joined with a table that was not given.
func (s *sqlSource) checkEdit(edit engine.Edit) error {
	for _, table := range edit.Tables {
		if !slices.ContainsFunc(s.tables.files, func(file namedFile) bool { return file.name == table }) {
			return fmt.Errorf("--state: the former query joins its last results with the table %s; give --table %[1]s=FILE once more", table)
		}
	}
	return nil
}

func (s *sqlSource) options() (options []engine.Option, tables []*engine.Table) {
	options = append(options, engine.WithDialect(engine.Dialect(s.dialect)))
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
