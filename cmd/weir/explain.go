package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weirsql/weir/components/streamaggregator"
	"github.com/weirsql/weir/components/streamjoin"
	"github.com/weirsql/weir/components/streamtransform"
	"github.com/weirsql/weir/engine"
)

var nodeOfKind = map[engine.Kind]string{
	engine.KindRow:     streamtransform.Type,
	engine.KindWindow:  streamaggregator.Type,
	engine.KindPattern: streamaggregator.Type,
	engine.KindJoin:    streamjoin.Type,
	engine.KindBatch:   streamtransform.Type + ` with "mode": "batch"`,
}

func newExplainCommand() *cobra.Command {
	sql := sqlSource{tables: namedFiles{pathOptional: true}}
	cmd := &cobra.Command{
		Use:   "explain SQL",
		Short: "Show a query's plan, the node that runs it, and what its state grows with",
		Example: `  weir explain "SELECT device, max(temperature) FROM stream GROUP BY device, TumblingWindow('1m')"
  weir explain "SELECT device, d.site FROM stream s JOIN devices d ON s.device = d.id" --table devices`,
		Args:              sql.args(0),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			query, _, err := sql.compile(cmd, args)
			if err != nil {
				return err
			}
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "%s\nNode: %s\n", strings.TrimRight(query.Explain(), "\n"), nodeOfKind[query.Kind()])
			return err
		},
	}
	sql.addFlags(cmd)
	return cmd
}
