//go:build !no_kafka

package probe

import (
	"cmp"
	"context"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirsql/weir/ekuiper/internal/answer"
	"github.com/weirsql/weir/internal/kafkaclient"
	"github.com/weirsql/weir/internal/keys"
	"github.com/weirsql/weir/internal/verbatim"
)

func (a attempt) kafka(ctx context.Context) error {
	settings := verbatim.ProtectAll(a.Kafka(a.Data))
	var access kafkaclient.Access
	brokers, _ := settings["server"].(string)
	if err := cmp.Or(a.check(strings.Split(brokers, ",")...), keys.Decode(settings, &access)); err != nil {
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
	return answer.WithCode(answer.IO, kafkaclient.Ping(ctx, client))
}
