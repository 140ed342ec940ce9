package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/weirsql/weir/cmd/weir/internal/output"
	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/adhoc"
	"github.com/weirsql/weir/internal/prepare"
	"github.com/weirsql/weir/internal/rowfile"
)

type queryOptions struct {
	sql         sqlSource
	streams     streamFlags
	layout      rowfile.Options
	tableLayout rowfile.Options
	output      output.Format
	rejectsPath string
	statePath   string
	noFlush     bool
	final       bool
	parallel    int
	limits      engine.Limits

	// readers holds that of each stream and table, once it is open.
	readers map[string]*rowfile.Reader
}

func newQueryCommand() *cobra.Command {
	o := queryOptions{tableLayout: rowfile.Options{FlagPrefix: "table-"}}
	cmd := &cobra.Command{
		Use:   "query SQL [FILE]",
		Short: "Run a query over a file or standard input",
		Long: `Run a query over JSON Lines, a JSON array, CSV or TSV, gzipped or not.

Over a regular file the clock stands still, so windows need WITH (TIMESTAMP = ...).
Over a pipe it runs. Open windows are flushed when the input ends, and over a pipe
also on Ctrl-C. With --state they are saved instead, and the next run goes on.

A query of several streams takes a file for each with --input, or one input with
--stream-field. With several files the clock stands still, even if they are pipes.
A name after JOIN is a stream unless --table NAME=FILE declares it as a table.

Exits 0 if every row was taken, 1 if some were rejected, and 2 for bad SQL, bad
usage, a file that cannot be read or written, or an interrupted replay of a file.`,
		Example: `  weir query "SELECT device, temperature FROM stream WHERE temperature > 70" readings.csv
  weir query "SELECT device, avg(temperature) AS mean FROM stream
              GROUP BY device, TumblingWindow('1m') WITH (TIMESTAMP = 'ts')" readings.csv
  weir query "SELECT c.id FROM cmd c LEFT JOIN ack a WITHIN 10 SECONDS ON c.id = a.id
              WHERE a.id IS NULL WITH (TIMESTAMP = 'ts')" --input cmd=cmd.csv --input ack=ack.csv
  weir query "SELECT d.site, count(*) AS n FROM stream s JOIN devices d ON s.device = d.id
              GROUP BY d.site" readings.csv --table devices=devices.csv --batch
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
	o.sql.addFlags(cmd)
	o.streams.addTo(cmd)
	addChoice(cmd, &o.output, "output", "how to print results (default table on a terminal, otherwise jsonl)",
		map[string]output.Format{"jsonl": output.JSONLines, "csv": output.CSV, "table": output.Table})
	flags := cmd.Flags()
	flags.StringVar(&o.rejectsPath, "rejects", "", "write every rejected row to `FILE`, as JSON Lines")
	flags.BoolVar(&o.noFlush, "no-flush", false, "leave open windows and joins open at the end of input")
	flags.BoolVar(&o.final, "final", false, "for a query that ends in EMIT CHANGES, print only the table as it ends")
	flags.StringVar(&o.statePath, "state", "", "resume from `DIR`, and save to it at the end of input or on a signal; implies --no-flush")
	_ = cmd.MarkFlagDirname("state") // it fails only for a flag that does not exist
	flags.IntVar(&o.parallel, "parallel", 0, "use `N` cores, which changes no result (default all)")
	flags.IntVar(&o.limits.MaxKeys, "max-keys", 0, "hold at most `N` keys: windows reject rows, and joins evict them (default no limit)")
	flags.Int64Var(&o.limits.MaxStateBytes, "max-state-bytes", 0, "likewise, hold at most `N` bytes of state (default no limit)")
	flags.IntVar(&o.limits.JoinMaxKeys, "join-max-keys", 0, "evict rows when one side of a join holds more than `N` keys (default no limit)")
	flags.IntVar(&o.limits.JoinMaxRows, "join-max-rows", 0, "evict rows when one side of a join holds more than `N` rows (default no limit)")
	addLayoutFlags(cmd, &o.layout)
	addLayoutFlags(cmd, &o.tableLayout)
	return cmd
}

func (o *queryOptions) check(cmd *cobra.Command, paths []string) error {
	switch l := o.limits; {
	case l.MaxKeys < 0 || l.MaxStateBytes < 0 || l.JoinMaxKeys < 0 || l.JoinMaxRows < 0:
		return errors.New("--max-keys, --max-state-bytes, --join-max-keys and --join-max-rows cannot be negative")
	case cmd.Flags().Changed("parallel") && (o.parallel < 1 || o.parallel > prepare.MostCores):
		return fmt.Errorf("--parallel must be from 1 to %d", prepare.MostCores)
	case o.layout.Headerless && o.layout.Format == rowfile.JSON, o.tableLayout.Headerless && o.tableLayout.Format == rowfile.JSON:
		return errors.New("--fields and --table-fields name the columns of CSV, so they cannot go with the format json")
	case o.statePath == "" && cmd.Flags().Changed("state"):
		return errors.New("--state needs a directory")
	case o.sql.batch && o.statePath != "":
		return errors.New("--batch keeps nothing for --state to save")
	case o.sql.batch && o.noFlush:
		return errors.New("--batch answers at the end of input, which --no-flush would prevent")
	}
	return o.streams.check(paths)
}

func (o *queryOptions) run(cmd *cobra.Command, args []string) error {
	paths := o.sql.rest(args)
	if err := o.check(cmd, paths); err != nil {
		return usageError(cmd, err)
	}
	if o.statePath != "" && !cmd.Flags().Changed("no-flush") {
		o.noFlush = true
	}
	o.sql.checksTablesLater = o.statePath != ""
	query, tables, err := o.sql.compile(cmd, args, o.streams.options()...)
	if err != nil {
		return err
	}
	if keys := query.MetaKeys(); len(keys) > 0 {
		note(cmd.ErrOrStderr(), "rows from a file have no metadata, so meta(%s) is NULL", keys[0])
	}
	streams, err := o.streams.files(query, paths)
	if err != nil {
		return usageError(cmd, err)
	}
	files := slices.Concat(streams, o.sql.tables.files)
	if sharesStdin(files) {
		return usageError(cmd, errors.New("standard input can serve only one stream or table"))
	}
	inputs, err := openInputs(cmd.Context(), files, cmd.InOrStdin())
	if err != nil {
		return err
	}
	defer closeInputs(inputs)
	if slices.ContainsFunc(inputs, (*input).isTerminal) {
		note(cmd.ErrOrStderr(), "reading rows from the terminal; Ctrl-D ends them")
	}
	o.readers = map[string]*rowfile.Reader{}
	for i, file := range o.sql.tables.files {
		in := inputs[len(streams)+i]
		layout := adhoc.Reading(o.tableLayout, query, file.name)
		layout.AllFields = layout.AllFields || o.statePath != "" // the query that saved the state may read others
		o.readers[file.name] = in.rows(layout, cmd.ErrOrStderr())
		if err := loadTable(tables[i], in, o.readers[file.name], cmd.ErrOrStderr()); err != nil {
			return fmt.Errorf("table %s: %s: %w", file.name, in.name, err)
		}
	}
	state, err := openState(o.statePath, query)
	if err != nil {
		return err
	}
	defer state.close()
	rejects, err := openRejects(o.rejectsPath, inputs, o.sql.path)
	if err != nil {
		return err
	}
	return o.answer(cmd, query, streams, inputs[:len(streams)], rejects, state)
}

// start gives the feed its pipeline, with the saved state if there is one.
func (o *queryOptions) start(cmd *cobra.Command, f *feed, query *engine.Query, stderr io.Writer) error {
	if err := f.restore(query, o.limits, stderr); err != nil {
		return err
	}
	o.sql.formerTables = f.pipeline.Query().Tables()
	if err := o.sql.checkTables(cmd, query); err != nil {
		return err
	}
	if f.pipeline.Query() != query {
		edit := f.pipeline.PlanEdit(query)
		if err := o.sql.checkEdit(edit); err != nil {
			return err
		}
		note(stderr, "the query has changed: the edit %s", edit)
		f.pipeline.Edit(query)
	}
	f.pipeline.SetSourceState(f.now, engine.SourceState{CatchingUp: f.replays})
	return nil
}

// answer runs the query over the inputs of its streams.
func (o *queryOptions) answer(cmd *cobra.Command, query *engine.Query, streams []namedFile, inputs []*input, rejects *rejects, state *savedState) error {
	format := o.output
	if format == "" && isTerminal(cmd.OutOrStdout()) {
		format = output.Table
	}
	progress := newProgress(inputs, cmd.ErrOrStderr())
	stderr := progress.around(cmd.ErrOrStderr())
	feed := &feed{
		results:  output.New(progress.around(cmd.OutOrStdout()), format, adhoc.Columns(query, o.final)),
		rejects:  rejects,
		progress: progress,
		state:    state,
		missing:  missingFields{stderr: stderr, readers: o.readers},
		now:      time.Now(),
		// While a merge waits for one pipe it holds the others back, which is not their silence.
		stopped: o.sql.batch || len(inputs) > 1,
		replays: len(inputs) > 1 || inputs[0].isRegular(),
	}
	if o.final {
		feed.final = adhoc.NewFinalTable(query, feed.print)
	}
	if err := o.start(cmd, feed, query, stderr); err != nil {
		return errors.Join(err, rejects.close(false))
	}
	allPipes := !slices.ContainsFunc(inputs, (*input).isRegular)
	pool := prepare.NewPool(query, cmp.Or(o.parallel, min(runtime.GOMAXPROCS(0), prepare.MostCores)))
	sources := make([]*source, len(inputs))
	for i, in := range inputs {
		stream := streams[i].name
		sources[i] = &source{stream: stream, in: in, endsAtSignal: allPipes, watcher: feed, stderr: stderr}
		sources[i].open(o.streams.layout(o.layout, query, stream), pool)
		o.readers[stream] = sources[i].rows
	}

	readErr := feed.pushAll(sources)
	for _, source := range sources {
		source.close()
	}
	switch last := cmp.Or(feed.from, sources[0]).in; {
	case errors.Is(readErr, errInterrupted) && state != nil:
		readErr = interruption(inputs, last, feed.line, "the saved state holds the rows up to there")
	case errors.Is(readErr, errInterrupted):
		readErr = interruption(inputs, last, feed.line, windowsDropped)
	case readErr != nil && state != nil && feed.from != nil:
		readErr = fmt.Errorf("%w; the saved state holds the rows up to line %d of %s", readErr, feed.line, last.name)
	}
	// After a read error the open windows would pass for complete ones.
	writeErr := feed.finish(readErr == nil && !o.noFlush, cmd.OutOrStdout())
	progress.clear()
	rejects.summarize(stderr)
	stats := feed.pipeline.Stats()
	feed.missing.note(stats.MissingFields, 1)
	noteLosses(stderr, stats)
	for _, source := range sources {
		if text := adhoc.BooleanNote(source.rows, stats); text != "" {
			note(stderr, "%s: %s", source.in.name, text)
		}
	}
	if err := cmp.Or(writeErr, readErr); err != nil || !rejects.any() {
		return err
	}
	return errRejected
}
