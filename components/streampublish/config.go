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
)

// config is the node's configuration. The form in RuleGo's editor is built from the tags.
type config struct {
	Topic        string `json:"topic" label:"Topic" required:"true" desc:"Such as plant/readings, or a template such as plant/${metadata.site}"`
	Timeout      string `json:"timeout" label:"Timeout" desc:"How long a message waits for room in its subscribers' queues"`
	Ordered      bool   `json:"ordered" label:"Ordered" desc:"Publishes messages in the order in which they entered the chain"`
	OrderTimeout string `json:"orderTimeout" label:"Order timeout" desc:"How long a message waits for an earlier one, such as 1s"`
}

func defaults() config { return config{Timeout: "5s", Ordered: true, OrderTimeout: "1s"} }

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
	n.topic, n.ordered = c.Topic, c.Ordered
	switch {
	case c.Topic == "":
		return errors.New("topic is required")
	case strings.Contains(c.Topic, "${"):
		n.template, err = naming.ParseTemplate("topic", c.Topic)
	case strings.ContainsAny(c.Topic, "+#"):
		return fmt.Errorf("topic is %q, but the wildcards + and # are for subscribers", c.Topic)
	}
	var timeoutErr, orderErr error
	n.timeout, timeoutErr = keys.Duration("timeout", c.Timeout, defaults().Timeout)
	n.orderTimeout, orderErr = keys.Duration("orderTimeout", c.OrderTimeout, defaults().OrderTimeout)
	return cmp.Or(err, timeoutErr, orderErr)
}
