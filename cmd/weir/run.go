package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/spf13/cobra"

	"github.com/weirsql/weir/cmd/weir/internal/host"
	"github.com/weirsql/weir/internal/rowfile"
)

type runOptions struct {
	inputPath string
	layout    rowfile.Options
}

func newRunCommand() *cobra.Command {
	var o runOptions
	cmd := &cobra.Command{
		Use:   "run CHAIN.json...",
		Short: "Host rule chains in a stock RuleGo engine",
		Long: `Host rule chains in a stock RuleGo engine, until SIGINT or SIGTERM, or until
--input ends. Open windows are flushed before it stops.

Each result row that reaches the end of a chain is printed as a JSON line.
Failures and RuleGo's log go to standard error.

Exits 0 after a clean stop, 1 if there were failures with --input, and 2 for a
bad chain, bad usage, a file that cannot be read or written, or an interrupted
replay of a file. SIGHUP is ignored.`,
		Example: `  weir run chain.json --input readings.csv
  weir run chain.json endpoint.json`,
		Args:              chainArgs,
		ValidArgsFunction: completeChains,
		RunE:              o.run,
	}
	cmd.Flags().SortFlags = false
	cmd.Flags().StringVar(&o.inputPath, "input", "", "send each row of `FILE` (- for standard input) to the first chain, then flush and exit")
	addLayoutFlags(cmd, &o.layout)
	return cmd
}

func (o *runOptions) run(cmd *cobra.Command, paths []string) error {
	if !cmd.Flags().Changed("input") && cmd.Flags().NFlag() > 0 {
		return usageError(cmd, errors.New("the flags that describe a file need --input"))
	}
	ctx, stop := context.WithCancel(cmd.Context())
	defer stop()
	console := &console{stdout: cmd.OutOrStdout(), stderr: cmd.ErrOrStderr(), stop: stop}
	defer ignoreHangups(console)()

	chains, err := loadRunnable(paths, console)
	if err != nil {
		return err
	}
	var in *input
	if cmd.Flags().Changed("input") {
		if !chains[0].HasNodes() {
			return fmt.Errorf("--input feeds the first chain, but %s has no nodes", chains[0].Path)
		}
		if in, err = openInput(ctx, o.inputPath, cmd.InOrStdin()); err != nil {
			return err
		}
		defer in.close()
		o.layout.Fields, o.layout.AllFields = chains[0].EntryFields()
	}

	// Nodes size their state by the limit, so it comes first.
	limitMemory(console)
	running, err := host.Start(chains, host.Outcomes{Results: console.printResults, Failure: console.printFailure}, console)
	if err != nil {
		return err
	}
	var readErr error
	if in == nil {
		note(console, "running %s; Ctrl-C stops", counted(int64(len(chains)), "chain"))
		<-ctx.Done()
	} else {
		readErr = sendAll(ctx, in, in.rows(o.layout, console), running, console)
	}
	if readErr != nil {
		running.DropOpenWindows()
	}
	running.Stop()

	failures, writeErr := console.outcome()
	switch {
	case writeErr != nil:
		return fmt.Errorf("writing results: %w", writeErr)
	case readErr != nil:
		return readErr
	case in != nil && failures > 0:
		note(console, "%s", counted(failures, "failure"))
		return errRejected
	}
	return nil
}

func loadRunnable(paths []string, stderr io.Writer) ([]*host.Chain, error) {
	chains, ok := loadChains(paths, stderr)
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

// limitMemory leaves a GOMEMLIMIT that is already set as it is.
func limitMemory(stderr io.Writer) {
	_, err := memlimit.SetGoMemLimitWithOpts()
	if err != nil && !errors.Is(err, memlimit.ErrNoCgroup) && !errors.Is(err, memlimit.ErrCgroupsNotSupported) {
		note(stderr, "no memory limit was taken from the cgroup, so consider setting GOMEMLIMIT: %v", err)
	}
}

// ignoreHangups keeps SIGHUP, which asks most servers to reload, from killing
// the process with its windows open. It lasts until stop is called.
func ignoreHangups(stderr io.Writer) (stop func()) {
	hangups, done := make(chan os.Signal, 1), make(chan struct{})
	signal.Notify(hangups, syscall.SIGHUP)
	go func() {
		defer close(done)
		for range hangups {
			note(stderr, "SIGHUP is ignored; to load changed chains, stop with SIGTERM and start again")
		}
	}()
	return func() {
		signal.Stop(hangups)
		close(hangups)
		<-done
	}
}

func sendAll(ctx context.Context, in *input, rows *rowfile.Reader, running *host.Host, console *console) error {
	for line := 0; ; {
		row, err := rows.Next()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case ctx.Err() != nil:
			return interruption([]*input{in}, in, line)
		case err != nil:
			return fmt.Errorf("%s: %w", in.name, err)
		}
		line = row.Line
		id := console.messageID(row.Line)
		if row.Fault != nil {
			console.printFailure(host.Failure{MessageID: id, Reason: string(reasonOf(row.Fault)), Error: row.Fault.Error(), Data: string(row.JSON)})
			continue
		}
		running.Send(id, row.JSON)
	}
}
