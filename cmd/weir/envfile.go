package main

import (
	"github.com/spf13/cobra"

	"github.com/weirsql/weir/host/variables"
)

const envFileFlag = "env-file"

func addEnvFileFlag(cmd *cobra.Command) {
	cmd.Flags().String(envFileFlag, "", "read ${global.NAME} from the NAME=value lines of `FILE`, and then from the environment")
}

// environmentOf returns what gives the variables of a command's chains their values.
func environmentOf(cmd *cobra.Command) (variables.Environment, error) {
	flag := cmd.Flags().Lookup(envFileFlag)
	if !flag.Changed {
		return variables.Environment{}, nil
	}
	return variables.Read(flag.Value.String())
}
