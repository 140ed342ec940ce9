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
	prefix, of := options.FlagPrefix, "the input"
	if prefix != "" {
		of = "the tables"
	}
	addChoice(cmd, &options.Format, prefix+"format", "format of "+of+"; csv covers TSV (default detected)",
		map[string]rowfile.Format{"json": rowfile.JSON, "csv": rowfile.CSV})
	addChoice(cmd, &options.DecimalMark, prefix+"decimal", "decimal mark of CSV numbers in "+of+" (default detected)",
		map[string]byte{"point": '.', "comma": ','})
	cmd.Flags().Func(prefix+"delimiter", "the `CHAR` between CSV cells in "+of+", or the word tab (default detected)", func(value string) (err error) {
		options.Delimiter, err = rowfile.ParseDelimiter(value)
		return err
	})
	cmd.Flags().Func(prefix+"header-line", "the line `N` that names the CSV columns in "+of+" (default detected)", func(value string) (err error) {
		if options.HeaderLine, err = strconv.Atoi(value); err != nil || options.HeaderLine < 1 {
			return errors.New("give a line number, from 1")
		}
		return nil
	})
}
