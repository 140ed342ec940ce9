package main

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/host"
)

type explainOptions struct {
	sql        sqlSource
	formerPath string
}

func newExplainCommand() *cobra.Command {
	o := explainOptions{sql: sqlSource{tables: namedFiles{pathOptional: true}}}
	cmd := &cobra.Command{
		Use:   "explain SQL",
		Short: "Show a query's plan, the node that runs it, and what its state grows with",
		Example: `  weir explain "SELECT device, max(temperature) FROM stream GROUP BY device, TumblingWindow('1m')"
  weir explain "SELECT device, d.site FROM stream s JOIN devices d ON s.device = d.id" --table devices
  weir explain -f new.sql --from old.sql`,
		Args:              o.sql.args(0),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              o.run,
	}
	o.sql.addFlags(cmd)
	cmd.Flags().StringVar(&o.formerPath, "from", "", "also tell what an edit keeps of the state of the query in `FILE`")
	cobra.CheckErr(cmd.MarkFlagFilename("from", "sql"))
	return cmd
}

func (o *explainOptions) run(cmd *cobra.Command, args []string) (err error) {
	var former *engine.Query
	if cmd.Flags().Changed("from") {
		options, _ := o.sql.options()
		former, err = compileFile(o.formerPath, options)
		if err != nil {
			return fmt.Errorf("--from: %w", err)
		}
		o.sql.formerTables = former.Tables()
	}
	query, _, err := o.sql.compile(cmd, args)
	if err != nil {
		return err
	}
	_, err = io.WriteString(cmd.OutOrStdout(), host.Explain(query, former))
	return err
}
