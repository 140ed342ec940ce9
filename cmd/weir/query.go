package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/weirsql/weir/cmd/weir/internal/output"
	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/rowfile"
)

type queryOptions struct {
	sql         sqlSource
	layout      rowfile.Options
	output      output.Format
	rejectsPath string
	noFlush     bool
	limits      engine.Limits
}

func newQueryCommand() *cobra.Command {
	var o queryOptions
	cmd := &cobra.Command{
		Use:   "query SQL [FILE]",
		Short: "Run a query over a file or standard input",
		Long: `Run a query over JSON Lines, a JSON array, CSV or TSV, gzipped or not.

Over a regular file the clock stands still, so windows need WITH (TIMESTAMP = ...).
Over a pipe it runs. Open windows are flushed when the input ends, and on Ctrl-C.

Exits 0 if every row was taken, 1 if some were rejected, and 2 for bad SQL, bad
usage, or a file that cannot be read or written.`,
		Example: `  weir query "SELECT device, temperature FROM stream WHERE temperature > 70" readings.csv
  weir query "SELECT device, avg(temperature) AS mean FROM stream
              GROUP BY device, TumblingWindow('1m') WITH (TIMESTAMP = 'ts')" readings.csv
  tail -f readings.jsonl | weir query -f alarms.sql --rejects rejected.jsonl`,
		Args: o.sql.args(1),
		ValidArgsFunction: func(_ *cobra.Command, args []string, _ string) ([]cobra.Completion, cobra.ShellCompDirective) {
			if o.sql.path == "" && len(args) == 0 || len(o.sql.rest(args)) > 0 {
				return nil, cobra.ShellCompDirectiveNoFileComp
			}
			return nil, cobra.ShellCompDirectiveDefault
		},
		RunE: o.run,
	}
	o.sql.addFlag(cmd)
	addChoice(cmd, &o.output, "output", "how to print results (default table on a terminal, otherwise jsonl)",
		map[string]output.Format{"jsonl": output.JSONLines, "csv": output.CSV, "table": output.Table})
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&o.rejectsPath, "rejects", "", "write every rejected row to `FILE`, as JSON Lines")
	flags.BoolVar(&o.noFlush, "no-flush", false, "leave open windows open at the end of input")
	flags.IntVar(&o.limits.MaxKeys, "max-keys", 0, "reject rows that need more than `N` keys (default no limit)")
	flags.Int64Var(&o.limits.MaxStateBytes, "max-state-bytes", 0, "reject rows that need more than `N` bytes of state (default no limit)")
	addLayoutFlags(cmd, &o.layout)
	return cmd
}

func (o *queryOptions) run(cmd *cobra.Command, args []string) error {
	if o.limits.MaxKeys < 0 || o.limits.MaxStateBytes < 0 {
		return usageError(cmd, errors.New("--max-keys and --max-state-bytes cannot be negative"))
	}
	query, err := o.sql.compile(args)
	if err != nil {
		return err
	}
	path := ""
	if rest := o.sql.rest(args); len(rest) > 0 {
		path = rest[0]
	}
	in, err := openInput(cmd.Context(), path, cmd.InOrStdin())
	if err != nil {
		return err
	}
	defer in.close()
	rejects, err := openRejects(o.rejectsPath, in, o.sql.path)
	if err != nil {
		return err
	}

	format := o.output
	if format == "" && isTerminal(cmd.OutOrStdout()) {
		format = output.Table
	}
	if isTerminal(in.source) {
		note(cmd.ErrOrStderr(), "reading rows from the terminal; Ctrl-D ends them")
	}
	progress := newProgress(in, cmd.ErrOrStderr())
	stderr := progress.around(cmd.ErrOrStderr())
	feed := &feed{
		results:  output.New(progress.around(cmd.OutOrStdout()), format, query.Columns()),
		rejects:  rejects,
		progress: progress,
		now:      time.Now(),
	}
	feed.start(query, o.limits)
	in.watcher = feed

	o.layout.Fields = query.Fields()
	readErr := feed.pushAll(in.rows(o.layout, stderr))
	if errors.Is(readErr, errInterrupted) {
		if readErr = nil; in.isRegular() {
			note(stderr, "interrupted after line %d of %s", feed.line, in.name)
		}
	}
	// After a read error the open windows would pass for complete ones.
	writeErr := feed.finish(readErr == nil && !o.noFlush)
	progress.clear()
	rejects.summarize(stderr)
	noteLosses(stderr, feed.pipeline.Stats())
	switch {
	case writeErr != nil:
		return writeErr
	case readErr != nil:
		return fmt.Errorf("%s: %w", in.name, readErr)
	case rejects.any():
		return errRejected
	}
	return nil
}
