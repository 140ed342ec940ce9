package main

import (
	"errors"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/weirsql/weir/internal/rowfile"
)

// addLayoutFlags adds the flags that settle what an input file leaves open.
func addLayoutFlags(cmd *cobra.Command, options *rowfile.Options) {
	options.HasFlags = true
	addChoice(cmd, &options.Format, "format", "format of the input; csv covers TSV (default detected)",
		map[string]rowfile.Format{"json": rowfile.JSON, "csv": rowfile.CSV})
	addChoice(cmd, &options.DecimalMark, "decimal", "decimal mark of CSV numbers (default detected)",
		map[string]byte{"point": '.', "comma": ','})
	cmd.Flags().Func("delimiter", "the `CHAR` between CSV cells, or the word tab (default detected)", func(value string) (err error) {
		options.Delimiter, err = rowfile.ParseDelimiter(value)
		return err
	})
	cmd.Flags().Func("header-line", "the line `N` that names the CSV columns (default detected)", func(value string) (err error) {
		if options.HeaderLine, err = strconv.Atoi(value); err != nil || options.HeaderLine < 1 {
			return errors.New("give a line number, from 1")
		}
		return nil
	})
}
