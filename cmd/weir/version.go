package main

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

// version is set by release/build. Any other build goes by what Go has recorded.
var version string

func newVersionCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "version",
		Short:             "Print the versions of Weir, RuleGo and Go, and the platform",
		Args:              withUsage(cobra.NoArgs),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := fmt.Fprintln(cmd.OutOrStdout(), "weir", versions())
			return err
		},
	}
}

func versions() string {
	weir, rulego := version, ""
	if build, ok := debug.ReadBuildInfo(); ok {
		if build.Main.Version != "(devel)" {
			weir = cmp.Or(weir, build.Main.Version)
		}
		for _, module := range build.Deps {
			if module.Path == "github.com/rulego/rulego" {
				rulego = "RuleGo " + module.Version + ", "
			}
		}
	}
	return fmt.Sprintf("%s (%s%s, %s/%s)", cmp.Or(weir, "devel"), rulego, runtime.Version(), runtime.GOOS, runtime.GOARCH)
}
