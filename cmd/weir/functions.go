package main

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/suggest"
)

func newFunctionsCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "functions [WORD]",
		Short:   "List the SQL functions, or those whose name, kind or description holds WORD",
		Example: "  weir functions json\n  weir functions aggregate",
		Args:    withUsage(cobra.MaximumNArgs(1)),
		ValidArgsFunction: func(_ *cobra.Command, args []string, _ string) ([]cobra.Completion, cobra.ShellCompDirective) {
			if len(args) > 0 {
				return nil, cobra.ShellCompDirectiveNoFileComp
			}
			return functionNames(), cobra.ShellCompDirectiveNoFileComp
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			return listFunctions(cmd.OutOrStdout(), strings.Join(args, ""))
		},
	}
}

func listFunctions(stdout io.Writer, word string) error {
	var list strings.Builder
	for _, f := range engine.Functions() {
		if strings.Contains(strings.ToLower(fmt.Sprintln(f.Name, f.Kind, f.Description)), strings.ToLower(word)) {
			fmt.Fprintf(&list, "%-44s %-9s  %s\n", f.Usage, f.Kind, f.Description)
		}
	}
	if list.Len() > 0 {
		_, err := io.WriteString(stdout, list.String())
		return err
	}
	if nearest := suggest.Nearest(word, functionNames()); nearest != "" {
		return fmt.Errorf("no function matches %q; did you mean %s?", word, nearest)
	}
	return fmt.Errorf("no function matches %q", word)
}

func functionNames() []string {
	var names []string
	for _, f := range engine.Functions() {
		names = append(names, f.Name)
	}
	return names
}
