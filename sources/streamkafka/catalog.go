package streamkafka

import (
	"context"
	"fmt"
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirsql/weir/internal/kafkaclient"
)

// catalog notices a topic that is deleted and made again. A client keeps asking for the old one, so it must be replaced.
type catalog struct {
	topics []string

	mu sync.Mutex
	// ids has the one that each topic had when it was first seen.
	ids    map[string]string
	remade error
}

func newCatalog(topics []string) *catalog { return &catalog{topics: topics, ids: map[string]string{}} }

// describe asks the cluster for the topics.
func (c *catalog) describe(ctx context.Context, client *kgo.Client) (*kmsg.MetadataResponse, error) {
	response, err := kafkaclient.Describe(ctx, client, c.topics)
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, topic := range response.Topics {
		id := idOf(topic)
		switch {
		case topic.Topic == nil || id == "":
		case c.ids[*topic.Topic] == "":
			c.ids[*topic.Topic] = id
		case c.ids[*topic.Topic] != id:
			c.remade = fmt.Errorf("topic %s was deleted and made again", *topic.Topic)
		}
	}
	return response, nil
}

// check returns an error once a topic has been made again.
func (c *catalog) check() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.remade
}
