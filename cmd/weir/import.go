package main

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/weirsql/weir/ekuiper/migrate"
)

// maxExportBytes refuses a file of another kind before it fills the memory.
const maxExportBytes = 64 << 20

func newImportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "import",
		Short: "Turn another engine's rules into rule chains",
		Args:  withUsage(cobra.NoArgs),
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(newImportEKuiperCommand())
	return cmd
}

// importing is the command weir import ekuiper.
type importing struct {
	options       migrate.Options
	force, dryRun bool
}

func newImportEKuiperCommand() *cobra.Command {
	i := new(importing)
	cmd := &cobra.Command{
		Use:   "ekuiper EXPORT DIR",
		Short: "Write a chain for each rule in an export of eKuiper's",
		Long: `Write a chain for each rule in an export of eKuiper's, and list what could not be
carried over. EXPORT is the answer of /data/export, /ruleset/export or
/v2/data/export, or - for standard input. All is checked before any file is written.

Exits 0 if everything was carried over, 1 if something was not, and 2 if nothing
was written because of an error.`,
		Example: `  curl -o export.json http://127.0.0.1:9081/data/export
  weir import ekuiper export.json rules
  weir serve rules`,
		Args: withUsage(func(_ *cobra.Command, args []string) error {
			if len(args) != 2 {
				return errors.New("give the export, and the folder for the chains")
			}
			return nil
		}),
		RunE: i.run,
	}
	flags := cmd.Flags()
	flags.StringVar(&i.options.Data, "files", "", "the `FOLDER` for schemas, uploads and the rules' own files (default DIR/ekuiper/data)")
	flags.StringVar(&i.options.PushAddress, "push", "127.0.0.1:10081", "the `ADDRESS` at which httppush and websocket listen")
	flags.StringVar(&i.options.TimeZone, "timezone", "", "the rules' time `ZONE`, if eKuiper's was not the machine's")
	flags.BoolVar(&i.force, "force", false, "replace files that have another content")
	flags.BoolVar(&i.dryRun, "dry-run", false, "check and list, and write nothing")
	return cmd
}

func (i *importing) run(cmd *cobra.Command, args []string) error {
	if _, _, err := net.SplitHostPort(i.options.PushAddress); err != nil {
		return fmt.Errorf("--push must be a host and a port: %w", err)
	}
	if _, err := time.LoadLocation(i.options.TimeZone); err != nil {
		return fmt.Errorf("--timezone: %w", err)
	}
	text, err := readExport(args[0], cmd.InOrStdin())
	if err != nil {
		return err
	}
	i.options.Environment = os.Environ()
	plan, err := migrate.Prepare(text, args[1], i.options)
	if err != nil {
		return fmt.Errorf("%s: %w", args[0], err)
	}
	replaced, err := plan.Replaces()
	if err != nil {
		return fmt.Errorf("nothing was written: %w", err)
	}
	if len(replaced) > 0 && !i.force {
		return fmt.Errorf("nothing was written, since these files have another content; --force replaces them:\n  %s", strings.Join(replaced, "\n  "))
	}
	if !i.dryRun {
		if err := plan.Write(); err != nil {
			return err
		}
	}
	if _, err := io.WriteString(cmd.OutOrStdout(), i.summary(plan, replaced)); err != nil {
		return err
	}
	if len(plan.Losses) > 0 {
		return errRejected
	}
	return nil
}

func readExport(path string, stdin io.Reader) ([]byte, error) {
	source := stdin
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		source = file
	}
	text, err := io.ReadAll(io.LimitReader(source, maxExportBytes+1))
	if len(text) > maxExportBytes {
		return nil, fmt.Errorf("%s: over the limit of %d MiB for an export", path, maxExportBytes>>20)
	}
	return text, err
}

func (i *importing) summary(plan *migrate.Plan, replaced []string) string {
	var text strings.Builder
	list := func(title string, lines []string) {
		if len(lines) > 0 {
			text.WriteString(title + ":\n")
		}
		for _, line := range lines {
			text.WriteString("  " + strings.ReplaceAll(strings.TrimSpace(line), "\n", "\n    ") + "\n")
		}
	}
	paths := make([]string, len(plan.Files))
	for at, file := range plan.Files {
		paths[at] = file.Path
	}
	wrote, replacing, outcome := "Wrote", "Replaced", "carried over"
	if i.dryRun {
		wrote, replacing, outcome = "Would write", "Would replace", "can be carried over"
	}
	list(wrote, paths)
	list(replacing, replaced)
	list("Notes", plan.Notes)
	list("Not carried over", plan.Losses)
	fmt.Fprintf(&text, "%s %s, %s not\n", counted(int64(plan.Rules), "rule"), outcome, counted(int64(len(plan.Losses)), "thing"))
	return text.String()
}
