package main

import (
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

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
		options.HeaderLine, err = strconv.Atoi(value)
		if err != nil || options.HeaderLine < 1 {
			return errors.New("give a line number, from 1")
		}
		return checkHeaderless(options)
	})
	cmd.Flags().Func(prefix+"fields", "the `NAMES`, with commas between them, of the CSV columns in "+of+" if there is no header", func(value string) (err error) {
		options.Columns, err = parseFields(value)
		options.Headerless = true
		return cmp.Or(err, checkHeaderless(options))
	})
}

func parseFields(value string) ([]string, error) {
	reader := csv.NewReader(strings.NewReader(value))
	reader.TrimLeadingSpace = true
	names, err := reader.Read()
	for i := range names {
		names[i] = strings.TrimSpace(names[i])
	}
	if err != nil || slices.Contains(names, "") || len(slices.Compact(slices.Sorted(slices.Values(names)))) < len(names) {
		return nil, errors.New("give each column a name of its own, as in id,time,celsius")
	}
	return names, nil
}

func checkHeaderless(options *rowfile.Options) error {
	if options.Headerless && options.HeaderLine != 0 {
		return fmt.Errorf("--%sfields is for a file with no header, so it cannot go with --%[1]sheader-line", options.FlagPrefix)
	}
	return nil
}
