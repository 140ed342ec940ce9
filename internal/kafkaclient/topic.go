package kafkaclient

import (
	"context"
	"regexp"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// TopicRule tells a user what IsTopic accepts.
const TopicRule = "up to 249 letters, digits, dots, hyphens and underscores"

var legalTopic = regexp.MustCompile(`^[a-zA-Z0-9._-]+$`)

// IsTopic reports whether Kafka allows a topic of this name.
func IsTopic(name string) bool {
	const longest = 249
	return len(name) <= longest && legalTopic.MatchString(name) && name != "." && name != ".."
}

// Describe asks the cluster about topics. It creates none.
func Describe(ctx context.Context, client *kgo.Client, topics []string) (*kmsg.MetadataResponse, error) {
	return MetadataRequest(topics).RequestWith(ctx, client)
}

// MetadataRequest returns one for these topics.
func MetadataRequest(topics []string) *kmsg.MetadataRequest {
	request := kmsg.NewPtrMetadataRequest()
	for _, topic := range topics {
		request.Topics = append(request.Topics, kmsg.MetadataRequestTopic{Topic: &topic})
	}
	return request
}
