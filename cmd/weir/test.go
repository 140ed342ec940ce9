package main

import (
	"cmp"
	"errors"
	"io"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weirsql/weir/host"
	"github.com/weirsql/weir/host/chaintest"
	"github.com/weirsql/weir/internal/secret"
)

func newTestCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "test CHAIN.json... [TRANSCRIPT...]",
		Short: "Play rule chains against transcripts, with no server and on a virtual clock",
		Long: `Play rule chains against transcripts, which say what goes in and what must come out:

  in     sensors/boiler {"device": "boiler", "celsius": 70}
  in     sensors/boiler {"device": "boiler", "celsius": 80}
  wait   1m
  out    {"device": "boiler", "mean": 75}

The other lines are reject, flush, table and reply. If no transcript is given,
those beside each chain are played: chain.transcript and chain.*.transcript for
chain.json. To start one, write only its input, and copy the lines that are reported.

Waits take no time. Nothing listens, connects or is written: each sink has a
stand-in that records what it gets.

Exits 0 if all is as written, 1 for a difference, and 2 for a bad chain or transcript.`,
		Example: `  weir test chain.json
  weir test chain.json endpoint.json night-shift.transcript`,
		Args:              chainArgs,
		ValidArgsFunction: cobra.FixedCompletions([]string{"json", "transcript"}, cobra.ShellCompDirectiveFilterFileExt),
		RunE:              runTests,
	}
	addEnvFileFlag(cmd)
	return cmd
}

func runTests(cmd *cobra.Command, paths []string) error {
	chains, transcripts, err := sortTestFiles(paths)
	if err != nil {
		return usageError(cmd, err)
	}
	var player chaintest.Player
	player.Environment, err = environmentOf(cmd)
	if err != nil {
		return err
	}
	for _, path := range chains {
		chain, err := host.Load(path)
		if err != nil {
			return err
		}
		player.Chains = append(player.Chains, chain)
	}
	if len(transcripts) == 0 {
		transcripts, err = chaintest.Find(chains)
		if err != nil {
			return err
		}
	}
	return playAll(cmd, &player, transcripts)
}

// sortTestFiles takes the files that end in .json for chains, and the others for transcripts.
func sortTestFiles(paths []string) (chains, transcripts []string, _ error) {
	for _, path := range paths {
		if strings.EqualFold(filepath.Ext(path), ".json") {
			chains = append(chains, path)
		} else {
			transcripts = append(transcripts, path)
		}
	}
	if len(chains) == 0 {
		return nil, nil, errors.New("give at least one chain file, whose name ends in .json")
	}
	return chains, transcripts, nil
}

// playAll goes on after a transcript that fails, and returns the worst outcome.
func playAll(cmd *cobra.Command, player *chaintest.Player, transcripts []string) (worst error) {
	stdout, stderr := secret.Writer(cmd.OutOrStdout()), secret.Writer(cmd.ErrOrStderr())
	for _, path := range transcripts {
		report, err := player.PlayFile(cmd.Context(), path)
		if errors.Is(err, chaintest.ErrStuck) || cmd.Context().Err() != nil {
			return cmp.Or(err, cmd.Context().Err())
		}
		if err != nil {
			for line := range strings.SplitSeq(err.Error(), "\n") {
				note(stderr, "%s", line)
			}
			worst = errReported
			continue
		}
		if _, err := io.WriteString(stdout, report.String()); err != nil {
			return err
		}
		if !report.Passed() && worst == nil {
			worst = errRejected
		}
	}
	return worst
}
