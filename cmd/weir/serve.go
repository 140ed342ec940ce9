package main

import (
	"context"
	_ "embed" // for the demo
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/weirsql/weir/host"
	"github.com/weirsql/weir/internal/secret"
)

// retryInterval is how often a chain that could not start is tried again.
const retryInterval = 30 * time.Second

const demoID = "demo"

//go:embed demo.json
var demoChain []byte

type serveOptions struct {
	siteOptions
	ekuiper ekuiperOptions
	demo    bool
}

func newServeCommand() *cobra.Command {
	var o serveOptions
	cmd := &cobra.Command{
		Use:   "serve [DIR]",
		Short: "Run the chains of a folder, with an HTTP API and a console",
		Long: `Run the chains of a folder, with an HTTP API and a console, until SIGINT or SIGTERM.

Each .json file in DIR is a chain, and their state is in DIR/state. Add, change
or remove one in the console, through the API, or as a file and a SIGHUP. The
others go on undisturbed.

Every request needs the token: $WEIR_TOKEN, or else the one in DIR/state/token,
which is made at the first start. On a terminal, a link that signs in is printed.

Each result row that reaches the end of a chain is printed as a JSON line.
Failures and the log go to standard error.`,
		Example: `  weir serve --demo
  weir serve rules --listen :9180
  weir serve rules --ekuiper :9081`,
		Args:              withUsage(o.checkArgs),
		ValidArgsFunction: cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs),
		RunE:              o.run,
	}
	cmd.Flags().SortFlags = false
	o.addFlags(cmd)
	o.ekuiper.addFlags(cmd)
	cmd.Flags().BoolVar(&o.demo, "demo", false, "add a chain of simulated boilers, and print no results; without DIR, keep nothing")
	addEnvFileFlag(cmd)
	return cmd
}

func (o *serveOptions) checkArgs(_ *cobra.Command, args []string) error {
	if len(args) > 1 || len(args) == 0 && !o.demo {
		return errors.New("give one folder of chains, or --demo")
	}
	return nil
}

func (o *serveOptions) run(cmd *cobra.Command, args []string) error {
	if len(args) > 0 {
		return o.serve(cmd, args[0])
	}
	dir, err := os.MkdirTemp("", "weir-demo-")
	if err != nil {
		return err
	}
	return errors.Join(o.serve(cmd, dir), os.RemoveAll(dir))
}

func (o *serveOptions) serve(cmd *cobra.Command, dir string) error {
	if info, err := os.Stat(dir); err == nil && !info.IsDir() {
		return fmt.Errorf("%s is not a folder; weir run takes files", dir)
	}
	environment, err := environmentOf(cmd)
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(cmd.Context())
	defer stop()
	hangups, release := catchHangups()
	defer release()
	// A reader of the results that goes away must not stop the service.
	console, results := &console{stderr: secret.Writer(cmd.ErrOrStderr())}, newPrinter(cmd.OutOrStdout(), func() {})
	outcomes := host.Outcomes{Results: results.print, Failure: console.printFailure}
	if o.demo {
		outcomes.Results = func([]byte) {}
	}

	limitMemory(console)
	api, err := o.ekuiper.open(ctx, &o.siteOptions, dir, stop, console)
	if err != nil {
		return err
	}
	var log io.Writer = console
	if api != nil {
		log = api.Log()
		outcomes.Failure = func(failure host.Failure) {
			api.NoteFailure(failure)
			console.printFailure(failure)
		}
	}
	folder, err := host.OpenFolder(dir, environment, outcomes, log)
	if err != nil {
		return errors.Join(err, api.close())
	}
	site, err := o.open(ctx, folder, console)
	if err != nil {
		return errors.Join(err, api.close(), folder.Close())
	}
	err = o.start(folder, api)
	if err == nil {
		site.start(stop)
		site.announce(cmd.ErrOrStderr(), fmt.Sprintf("%s in %s", counted(int64(len(folder.List())), "chain"), dir))
		if api != nil {
			api.start(stop)
			note(console, "serving eKuiper's API at %s", api.link())
		}
		supervise(ctx, folder, hangups, console)
	}
	err = errors.Join(err, site.close(), api.close())
	if stopErr := folder.Close(); stopErr != nil {
		return errors.Join(err, fmt.Errorf("the stop was not clean: %w", stopErr))
	}
	return errors.Join(err, results.finish(ctx))
}

func (o *serveOptions) start(folder *host.Folder, api *ekuiperSite) (err error) {
	if api != nil {
		err = api.Start(folder)
	} else {
		_, err = folder.Reload()
	}
	if err != nil {
		return err
	}
	if _, err := folder.Get(demoID); o.demo && err != nil {
		return folder.Save(demoID, demoChain)
	}
	return nil
}

// supervise reloads the folder at each signal, and retries its chains, until ctx ends.
func supervise(ctx context.Context, folder *host.Folder, hangups <-chan os.Signal, stderr io.Writer) {
	retries := time.NewTicker(retryInterval)
	defer retries.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-retries.C:
			folder.Retry()
		case <-hangups:
			if tally, err := folder.Reload(); err != nil {
				note(stderr, "SIGHUP: nothing was reloaded: %v", err)
			} else {
				note(stderr, "SIGHUP: %d reloaded, %d unchanged, %d failed", tally.Changed, tally.Unchanged, tally.Failed)
			}
		}
	}
}
