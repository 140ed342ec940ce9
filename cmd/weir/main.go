// Command weir runs streaming SQL over files and pipes, and hosts RuleGo rule
// chains that use Weir's nodes.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	_ "github.com/weirsql/weir/all" // every node, table source and endpoint
	"github.com/weirsql/weir/internal/adhoc"
	"github.com/weirsql/weir/internal/secret"
)

const (
	exitOK       = 0
	exitRejected = 1
	exitFailed   = 2
)

// These set the exit code of a command that has already said what went wrong.
var (
	errRejected = errors.New("some rows were rejected")
	errReported = errors.New("the chains have errors")
)

func main() {
	log.SetOutput(secret.Writer(os.Stderr)) // RuleGo and some clients log there
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// The first signal asks for a clean stop, and a second one kills.
	context.AfterFunc(ctx, stop)
	os.Exit(execute(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}

func execute(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root := &cobra.Command{
		Use:   "weir",
		Short: "Streaming SQL for files, pipes and RuleGo rule chains",
		Example: `  weir query "SELECT device, temperature FROM stream WHERE temperature > 70" readings.csv
  weir run chain.json --input readings.csv
  weir serve --demo`,
		Version:       versions(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.AddCommand(newQueryCommand(), newRunCommand(), newServeCommand(), newCheckCommand(), newImportCommand(), newTestCommand(), newDeadLettersCommand(), newExplainCommand(), newFunctionsCommand(), newVersionCommand())
	root.SetVersionTemplate("weir {{.Version}}\n")
	root.SetFlagErrorFunc(usageError)
	root.SetArgs(args)
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	refuseUnknownTopics(root)

	switch err := root.ExecuteContext(ctx); {
	case err == nil:
		return exitOK
	case errors.Is(err, errRejected):
		return exitRejected
	case !errors.Is(err, errReported):
		note(secret.Writer(stderr), "%v", err)
	}
	return exitFailed
}

// refuseUnknownTopics makes Cobra's own commands fail on a word that they do
// not know, where they would print help and succeed.
func refuseUnknownTopics(root *cobra.Command) {
	root.InitDefaultCompletionCmd()
	root.InitDefaultHelpCmd()
	for _, cmd := range root.Commands() {
		switch cmd.Name() {
		case "completion":
			cmd.Args = withUsage(cobra.NoArgs)
			cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
		case "help":
			cmd.Args = func(_ *cobra.Command, args []string) error {
				_, _, err := root.Find(args)
				return err
			}
		}
	}
}

func usageError(cmd *cobra.Command, err error) error {
	return fmt.Errorf("%w\nUsage: %s\nSee '%s --help'", err, cmd.UseLine(), cmd.CommandPath())
}

// withUsage makes a check of the arguments show the usage when it fails.
func withUsage(check cobra.PositionalArgs) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if err := check(cmd, args); err != nil {
			return usageError(cmd, err)
		}
		return nil
	}
}

// note prints a line for the user. If that fails there is nobody left to tell.
func note(stderr io.Writer, format string, args ...any) {
	_, _ = fmt.Fprintf(stderr, "weir: "+format+"\n", args...)
}

func counted(n int64, noun string) string { return adhoc.Counted(n, noun) }
