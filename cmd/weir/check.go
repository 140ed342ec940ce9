package main

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/weirsql/weir/host"
	"github.com/weirsql/weir/internal/secret"
)

func newCheckCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check CHAIN.json...",
		Short: "Report every error in rule chains, without starting anything",
		Long: `Report every error and warning in rule chains: their JSON, their nodes and SQL,
their connections, and their routes to each other. Nothing listens or connects.

Exits 0 if there are no errors, with or without warnings, and 2 otherwise.`,
		Example:           "  weir check chain.json endpoint.json",
		Args:              chainArgs,
		ValidArgsFunction: completeChains,
		RunE:              check,
	}
	addEnvFileFlag(cmd)
	return cmd
}

func check(cmd *cobra.Command, paths []string) error {
	chains, ok := loadChains(cmd, paths)
	for _, chain := range chains {
		if !report(secret.Writer(cmd.ErrOrStderr()), chain, slices.Concat(chain.Inspect(chains), chain.TryNodes(), chain.TrySources()), host.Error) {
			ok = false
		} else if _, err := fmt.Fprintf(cmd.OutOrStdout(), "%s: ok\n", chain.Path); err != nil {
			return err
		}
	}
	if !ok {
		return errReported
	}
	return nil
}

var chainArgs = withUsage(func(_ *cobra.Command, paths []string) error {
	if len(paths) == 0 {
		return errors.New("give at least one chain file")
	}
	return nil
})

var completeChains = cobra.FixedCompletions([]string{"json"}, cobra.ShellCompDirectiveFilterFileExt)

// loadChains returns the chains that can be read, with their variables filled in, and reports the others.
func loadChains(cmd *cobra.Command, paths []string) (chains []*host.Chain, ok bool) {
	stderr := cmd.ErrOrStderr()
	environment, err := environmentOf(cmd)
	if err != nil {
		note(stderr, "%v", err)
		return nil, false
	}
	for _, path := range paths {
		if chain, err := host.Load(path); err != nil {
			note(stderr, "%v", err)
		} else {
			chain.Fill(environment)
			chains = append(chains, chain)
		}
	}
	return chains, len(chains) == len(paths)
}

// report prints findings, as errors from the severity fatal on.
func report(stderr io.Writer, chain *host.Chain, findings []host.Finding, fatal host.Severity) (ok bool) {
	ok = true
	for _, finding := range findings {
		label := "warning"
		if finding.Severity >= fatal {
			label, ok = "error", false
		}
		note(stderr, "%s: %s: %s", chain.Path, label, finding.Text)
	}
	return ok
}
