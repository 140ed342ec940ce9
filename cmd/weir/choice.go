package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

// choice is a flag that takes one of a few words, and completes them.
type choice[T any] struct {
	target *T
	values map[string]T
	chosen string
}

func addChoice[T any](cmd *cobra.Command, target *T, name, usage string, values map[string]T) {
	c := &choice[T]{target: target, values: values}
	cmd.Flags().Var(c, name, usage)
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(c.words(), cobra.ShellCompDirectiveNoFileComp)))
}

func (c *choice[T]) words() []string { return slices.Sorted(maps.Keys(c.values)) }
func (c *choice[T]) String() string  { return c.chosen }
func (c *choice[T]) Type() string    { return strings.Join(c.words(), "|") }

func (c *choice[T]) Set(word string) error {
	value, ok := c.values[word]
	if !ok {
		return fmt.Errorf("choose one of %s", strings.Join(c.words(), ", "))
	}
	*c.target, c.chosen = value, word
	return nil
}
