package streampublish

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir/components/internal/naming"
	"github.com/weirsql/weir/internal/form"
	"github.com/weirsql/weir/internal/keys"
	"github.com/weirsql/weir/internal/sink"
	"github.com/weirsql/weir/internal/verbatim"
)

// config is the node's configuration. The form in RuleGo's editor is built from the tags.
type config struct {
	Topic         string            `json:"topic" template:"true" label:"Topic" required:"true" desc:"Such as plant/readings, or a template such as plant/${metadata.site}"`
	Timeout       string            `json:"timeout" label:"Timeout" desc:"How long a message waits for room in its subscribers' queues"`
	Ordered       bool              `json:"ordered" label:"Ordered" desc:"Publishes messages in the order in which they entered the chain"`
	OrderTimeout  string            `json:"orderTimeout" label:"Order timeout" desc:"How long a message waits for an earlier one, such as 1s"`
	Split         bool              `json:"split" label:"Split" desc:"Publishes each row as a message of its own"`
	Metadata      map[string]string `json:"metadata" label:"Metadata" desc:"Names and values that each message gets"`
	TypedNumbers  bool              `json:"typedNumbers" label:"Typed numbers" desc:"Says that its rows write a whole float as 21.0, so that their other whole numbers are integers"`
	WaitFor       []string          `json:"waitFor" label:"Wait for" desc:"Ids of chains that must have subscribed before the first message is published. They have 30 seconds"`
	sink.Grouping `json:",squash"`  //nolint:staticcheck // the option of RuleGo's decoder
	sink.Shape    `json:",squash"`  //nolint:staticcheck // the option of RuleGo's decoder
}

func defaults() config {
	return config{Grouping: sink.Grouping{Each: sink.EachResult}, Timeout: "5s", Ordered: true, OrderTimeout: "1s"}
}

func (n *node) Def() types.ComponentForm {
	return form.Finish(
		types.ComponentForm{Label: "Stream to a topic", Category: "stream", Fields: form.Fields(defaults()), RelationTypes: &[]string{types.Success, types.Failure}},
		"Publishes each message to the endpoint/streamMemory subscribers of a topic.",
		"Success has the input that all of them got, and Failure the input that none did.",
	)
}

func (n *node) configure(configuration types.Configuration) (err error) {
	c := defaults()
	if err := keys.Decode(configuration, &c); err != nil {
		return err
	}
	n.metadata, n.ordered, n.divider.splits = c.Metadata, c.Ordered, c.Split
	n.readers.chains, n.isTyped = c.WaitFor, c.TypedNumbers
	n.divider.shaper, err = sink.NewShaper(c.Shape, c.Each, false)
	if err == nil {
		err = n.parseTopic(&c)
	}
	var timeoutErr, orderErr error
	n.timeout, timeoutErr = keys.Duration("timeout", c.Timeout, defaults().Timeout)
	n.orderTimeout, orderErr = keys.Duration("orderTimeout", c.OrderTimeout, defaults().OrderTimeout)
	return cmp.Or(err, timeoutErr, orderErr)
}

func (n *node) parseTopic(c *config) (err error) {
	n.topic = verbatim.Restore(c.Topic)
	switch {
	case c.Topic == "":
		return errors.New("topic is required")
	case c.Templates == "go":
		template, err := c.Template("topic", c.Topic)
		if err != nil {
			return err
		}
		n.topic = template.Literals[0]
		if template.IsGo() {
			n.divider.topic = template
		}
	case verbatim.IsTemplate(c.Topic):
		n.topic, _, _ = strings.Cut(c.Topic, "${")
		n.template, err = naming.ParseTemplate("topic", c.Topic)
		return err
	}
	if strings.ContainsAny(n.topic, "+#") {
		return fmt.Errorf("topic is %q, but the wildcards + and # are for subscribers", c.Topic)
	}
	return nil
}
