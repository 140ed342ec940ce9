package main

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/spf13/cobra"

	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/host"
	"github.com/weirsql/weir/internal/adhoc"
	"github.com/weirsql/weir/internal/rowfile"
	"github.com/weirsql/weir/internal/secret"
)

type runOptions struct {
	inputPath string
	address   string
	data      string
	layout    rowfile.Options
	labels    labels
}

func newRunCommand() *cobra.Command {
	var o runOptions
	cmd := &cobra.Command{
		Use:   "run CHAIN.json...",
		Short: "Host rule chains in a stock RuleGo engine",
		Long: `Host rule chains in a stock RuleGo engine, until SIGINT or SIGTERM, or until
--input ends. SIGHUP reloads the files that have changed.

Open windows, sources' positions and undelivered results are kept in the place
for data, and a restart goes on from them. A chain that is fed only by --input,
a simulator or a file read once stays in memory.

Each result row that reaches the end of a chain is printed as a JSON line.
Failures and RuleGo's log go to standard error.

Exits 0 after a clean stop, 1 if there were failures with --input, and 2 for a
bad chain, bad usage, a file that cannot be read or written, an interrupted
replay of a file, or a stop that could not save or deliver all that it had.`,
		Example: `  weir run chain.json --input readings.csv
  weir run chain.json endpoint.json --listen :9100`,
		Args:              chainArgs,
		ValidArgsFunction: completeChains,
		RunE:              o.run,
	}
	cmd.Flags().SortFlags = false
	cmd.Flags().StringVar(&o.inputPath, "input", "", "send each row of `FILE` (- for standard input) to the first chain, then flush and exit")
	o.labels.addFlags(cmd)
	cmd.Flags().StringVar(&o.address, "listen", "", "serve /metrics and /healthz at `ADDR`; one with no host, such as :9100, is on loopback")
	addDataFlag(cmd, &o.data)
	addEnvFileFlag(cmd)
	addLayoutFlags(cmd, &o.layout)
	return cmd
}

func (o *runOptions) run(cmd *cobra.Command, paths []string) error {
	listens, flagCount := cmd.Flags().Changed("listen"), cmd.Flags().NFlag()
	for _, name := range []string{"listen", "data", envFileFlag} {
		if cmd.Flags().Changed(name) {
			flagCount--
		}
	}
	if !cmd.Flags().Changed("input") && flagCount > 0 {
		return usageError(cmd, errors.New("the flags that describe a file need --input"))
	}
	if err := o.labels.parse(); err != nil {
		return usageError(cmd, err)
	}
	ctx, stop := context.WithCancel(cmd.Context())
	defer stop()
	console, results := &console{stderr: secret.Writer(cmd.ErrOrStderr())}, newPrinter(cmd.OutOrStdout(), stop)
	hangups, release := catchHangups()
	defer release()

	chains, err := loadRunnable(cmd, paths, console)
	if err != nil {
		return err
	}
	var in *input
	if cmd.Flags().Changed("input") {
		if !chains[0].HasNodes() {
			return fmt.Errorf("--input feeds the first chain, but %s has no nodes", chains[0].Path)
		}
		if err := isolate(chains, console); err != nil {
			return err
		}
		in, err = openInput(ctx, o.inputPath, cmd.InOrStdin())
		if err != nil {
			return err
		}
		defer in.close()
		chains[0].DescribeEntry(&o.layout)
		o.layout.AllFields = o.layout.AllFields || o.labels.readRows()
	}

	var data string
	if in == nil && host.NeedsData(chains) {
		data, err = writableDataDir(o.data, console)
		if err != nil {
			return err
		}
	} else if in == nil { // a reload may bring a chain that needs it
		data, _ = dataDir(o.data)
	}

	// Nodes size their state by the limit, so it comes first.
	limitMemory(console)
	running := host.New(host.Outcomes{Results: results.print, Failure: console.printFailure}, console, data)
	var monitor *monitor
	if listens {
		monitor, err = startMonitor(ctx, o.address, running, console)
		if err != nil {
			return fmt.Errorf("--listen: %w", err)
		}
	}
	defer monitor.close()
	if err := running.Start(chains); err != nil {
		return err
	}
	monitor.setRunning(true)
	stopReloading := reloadOn(hangups, running, console)
	var readErr error
	if in == nil {
		note(console, "running %s; Ctrl-C stops", counted(int64(len(chains)), "chain"))
		<-ctx.Done()
	} else {
		readErr = sendAll(ctx, in, in.rows(o.layout, console), &o.labels, running, console)
	}
	monitor.setRunning(false)
	stopReloading()
	var stopErr error
	switch {
	case readErr != nil:
		running.DropOpenWindows()
		stopErr = running.Stop()
	case ctx.Err() != nil:
		stopErr = running.Stop()
	default:
		results.startLastFlush()
		stopErr = running.FlushAndStop(ctx)
	}
	for chain, sink := range running.StoppedSinks {
		note(console, "%s %s/%s: %s", sink.Type, chain, sink.ID, summarizeSink(sink))
	}

	failures, writeErr := console.failureCount()+running.DeadLettered(), results.finish(ctx)
	switch {
	case writeErr != nil:
		return fmt.Errorf("writing results: %w", writeErr)
	case readErr != nil:
		return readErr
	case stopErr != nil:
		return fmt.Errorf("the stop was not clean: %w", stopErr)
	case in != nil && failures > 0:
		note(console, "%s", counted(failures, "failure"))
		return errRejected
	}
	return nil
}

func loadRunnable(cmd *cobra.Command, paths []string, stderr io.Writer) ([]*host.Chain, error) {
	chains, ok := loadChains(cmd, paths)
	if !ok {
		return nil, errReported
	}
	for _, chain := range chains {
		ok = report(stderr, chain, chain.Inspect(chains), host.MissingChain) && ok
	}
	if !ok {
		return nil, errReported
	}
	return chains, nil
}

func isolate(chains []*host.Chain, stderr io.Writer) error {
	for _, chain := range chains {
		left, err := chain.Isolate()
		if err != nil {
			return err
		}
		for _, endpoint := range left {
			note(stderr, "%s: %s is not started, since --input takes no messages from a server", chain.Path, endpoint)
		}
	}
	return nil
}

// limitMemory leaves a GOMEMLIMIT that is already set as it is.
func limitMemory(stderr io.Writer) {
	_, err := memlimit.SetGoMemLimitWithOpts()
	if err != nil && !errors.Is(err, memlimit.ErrNoCgroup) && !errors.Is(err, memlimit.ErrCgroupsNotSupported) {
		note(stderr, "no memory limit was taken from the cgroup, so consider setting GOMEMLIMIT: %v", err)
	}
}

func sendAll(ctx context.Context, in *input, rows *rowfile.Reader, labels *labels, running *host.Host, console *console) error {
	for line := 0; ; {
		row, err := rows.Next()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case ctx.Err() != nil:
			return interruption([]*input{in}, in, line, windowsDropped)
		case err != nil:
			return fmt.Errorf("%s: %w", in.name, err)
		}
		line = row.Line
		id := console.messageID(row.Line)
		if row.Fault != nil {
			console.printFailure(host.Failure{MessageID: id, Reason: string(adhoc.ReasonOf(row.Fault)), Error: row.Fault.Error(), Data: string(row.JSON)})
			continue
		}
		labelled, err := labels.apply(host.Input{ID: id, Data: row.JSON})
		if err != nil {
			console.printFailure(host.Failure{MessageID: id, Reason: string(engine.ReasonMalformed), Error: err.Error(), Data: string(row.JSON)})
			continue
		}
		running.Send(ctx, labelled)
	}
}
