package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/weirsql/weir/host"
	"github.com/weirsql/weir/internal/statedir"
	"github.com/weirsql/weir/internal/stream"
)

// requestPatience is how long a running node is given to obey a request. It looks for one each second.
const requestPatience = 2500 * time.Millisecond

type deadLetterOptions struct {
	data  string
	nodes []string
}

func newDeadLettersCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "dead-letters",
		Short: "List, send again or drop the results that a sink has refused",
		Long: `List, send again or drop the results that a sink has refused.

Give the chain files and the --data that weir run is given. It may be running.`,
		Example: `  weir dead-letters list chain.json
  weir dead-letters resend chain.json --node average`,
		Args: withUsage(cobra.NoArgs),
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	var o deadLetterOptions
	for _, action := range []*cobra.Command{
		{Use: "list CHAIN.json...", Short: "Print each dead letter as a JSON line", RunE: o.list},
		{Use: "resend CHAIN.json...", Short: "Send the dead letters to their sinks again", RunE: o.ask(stream.Resend, "sent again")},
		{Use: "drop CHAIN.json...", Short: "Delete the dead letters", RunE: o.ask(stream.Drop, "dropped")},
	} {
		action.Args, action.ValidArgsFunction = chainArgs, completeChains
		addDataFlag(action, &o.data)
		addEnvFileFlag(action)
		action.Flags().StringArrayVar(&o.nodes, "node", nil, "only those of the SQL node with this `ID`; may be repeated")
		cmd.AddCommand(action)
	}
	return cmd
}

// folders returns those that exist.
func (o *deadLetterOptions) folders(cmd *cobra.Command, paths []string) (folders []host.NodeFolder, err error) {
	chains, ok := loadChains(cmd, paths)
	if !ok {
		return nil, errReported
	}
	data, err := dataDir(o.data)
	if err != nil {
		return nil, fmt.Errorf("there is no place for data; give it with --data: %w", err)
	}
	for _, chain := range chains {
		own, err := chain.NodeFolders(data)
		if err != nil {
			return nil, err
		}
		folders = append(folders, own...)
	}
	for _, id := range o.nodes {
		if !slices.ContainsFunc(folders, func(f host.NodeFolder) bool { return f.Node == id }) {
			return nil, fmt.Errorf("--node: the chains have no SQL node %q", id)
		}
	}
	folders = slices.DeleteFunc(folders, func(f host.NodeFolder) bool {
		_, err := os.Stat(f.Path)
		return errors.Is(err, fs.ErrNotExist) || len(o.nodes) > 0 && !slices.Contains(o.nodes, f.Node)
	})
	if len(folders) == 0 {
		note(cmd.ErrOrStderr(), "these chains have kept nothing in %s; if they run with another place for data, give that with --data", data)
	}
	return folders, nil
}

// listedLetter is a line of the list.
type listedLetter struct {
	Chain    string            `json:"chain"`
	Node     string            `json:"node"`
	Sink     string            `json:"sink"`
	Since    time.Time         `json:"since"`
	Error    string            `json:"error"`
	Metadata map[string]string `json:"metadata"`
	// Data is JSON where the message is, and otherwise its text.
	Data any `json:"data"`
}

func (o *deadLetterOptions) list(cmd *cobra.Command, paths []string) error {
	folders, err := o.folders(cmd, paths)
	out := bufio.NewWriter(cmd.OutOrStdout())
	lines := json.NewEncoder(out)
	lines.SetEscapeHTML(false)
	for _, folder := range folders {
		err = errors.Join(err, stream.ReadDeadLetters(statedir.At(statedir.System, folder.Path), func(l *stream.Letter) {
			line := listedLetter{folder.Chain, folder.Node, l.To.String(), l.HeldAt, l.Error, l.AllMetadata(), string(l.Data)}
			if json.Valid(l.Data) {
				line.Data = json.RawMessage(l.Data)
			}
			_ = lines.Encode(line) // Flush returns the error
		}))
	}
	return errors.Join(err, out.Flush())
}

// ask returns a command that leaves a request with each node that has dead letters, and says what came of it.
func (o *deadLetterOptions) ask(request stream.Request, outcome string) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, paths []string) error {
		folders, err := o.folders(cmd, paths)
		if err != nil {
			return err
		}
		var reports []func()
		deadline := time.Now().Add(requestPatience)
		for _, folder := range folders {
			count, pending, err := leaveRequest(folder, request)
			if err != nil {
				return err
			}
			if count == 0 {
				continue
			}
			reports = append(reports, func() {
				when := "now"
				if !awaitDone(pending, deadline) {
					when = "when the chain next runs"
				}
				note(cmd.ErrOrStderr(), "%s/%s: %s will be %s %s", folder.Chain, folder.Node, counted(count, "dead letter"), outcome, when)
			})
		}
		for _, report := range reports {
			report()
		}
		if len(reports) == 0 && len(folders) > 0 {
			note(cmd.ErrOrStderr(), "there are no dead letters")
		}
		return nil
	}
}

func leaveRequest(folder host.NodeFolder, request stream.Request) (count int64, pending func() bool, err error) {
	dir := statedir.At(statedir.System, folder.Path)
	err = stream.ReadDeadLetters(dir, func(*stream.Letter) { count++ })
	if count == 0 {
		return 0, nil, err
	}
	pending, err = stream.Ask(dir, request)
	return count, pending, err
}

func awaitDone(pending func() bool, deadline time.Time) bool {
	const pollInterval = 50 * time.Millisecond
	for pending() {
		if time.Now().After(deadline) {
			return false
		}
		time.Sleep(pollInterval)
	}
	return true
}
