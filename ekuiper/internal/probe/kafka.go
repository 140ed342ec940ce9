//go:build !no_kafka

package probe

import (
	"cmp"
	"context"
	"maps"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirsql/weir/ekuiper/internal/action"
	"github.com/weirsql/weir/ekuiper/internal/catalog"
	"github.com/weirsql/weir/internal/kafkaclient"
	"github.com/weirsql/weir/internal/keys"
)

func (a attempt) kafka(ctx context.Context) error {
	settings, err := a.sinkSettings("kafka", catalog.Props{"topic": "t"})
	var access kafkaclient.Access
	brokers, _ := settings["server"].(string)
	if err := cmp.Or(err, a.check(strings.Split(brokers, ",")...), keys.Decode(settings, &access)); err != nil {
		return err
	}
	options, err := access.Options(brokers, unconfined)
	if err != nil {
		return err
	}
	client, err := kgo.NewClient(options...)
	if err != nil {
		return err
	}
	defer client.Close()
	return kafkaclient.Ping(ctx, client)
}

// sinkSettings returns those of Weir's sink for the properties, with defaults for what a connection does not need.
func (a attempt) sinkSettings(sinkType string, defaults catalog.Props) (map[string]any, error) {
	maps.Copy(defaults, a.given)
	translated, err := action.Nodes(sinkType, defaults, action.Place{Catalog: catalog.New(), Data: a.Data})
	if err != nil {
		return nil, err
	}
	return translated.Nodes[len(translated.Nodes)-1].Configuration, nil
}
