package main

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weirsql/weir/host"
	"github.com/weirsql/weir/internal/sink"
	"github.com/weirsql/weir/internal/stream"
)

// labels give the messages of --input their topic and their type.
type labels struct {
	topic, kind label
}

// label is the value of one flag, in which ${msg.field} stands for a field of each row.
type label struct {
	text     string
	template *sink.Template // nil if the flag is not given
}

func (l *labels) addFlags(cmd *cobra.Command) {
	cmd.Flags().StringVar(&l.topic.text, "topic", "", "the `TOPIC` of each row of --input; ${msg.field} in it is read from the row")
	cmd.Flags().StringVar(&l.kind.text, "type", "", "the message `TYPE` of each row, written in the same way (default: its topic, or else row)")
}

func (l *labels) parse() error {
	return errors.Join(l.topic.parse("--topic"), l.kind.parse("--type"))
}

// readRows reports whether a label depends on fields, which the query need not read.
func (l *labels) readRows() bool {
	return strings.Contains(l.topic.text, "${") || strings.Contains(l.kind.text, "${")
}

func (l *labels) apply(input host.Input) (_ host.Input, err error) {
	input.Topic, err = l.topic.of(input.Data)
	if err != nil {
		return input, err
	}
	input.Type, err = l.kind.of(input.Data)
	return input, err
}

func (l *label) parse(flag string) (err error) {
	if l.text != "" {
		l.template, err = sink.ParseTemplate(flag, l.text)
	}
	return err
}

func (l *label) of(row []byte) (string, error) {
	if l.template == nil {
		return "", nil
	}
	return l.template.Expand(&sink.Row{JSON: row, Message: &sink.Message{Message: new(stream.Message)}}, sink.Unescaped)
}
