package host

import (
	"cmp"

	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir/internal/stream"
)

// inputType is the type of an Input with neither a type nor a topic.
const inputType = "row"

// Input is a message that comes from no endpoint.
type Input struct {
	// ID, if set, is the message's, and so that of its Failure.
	ID string
	// Topic, if set, goes in the metadata. It is also the default Type, as with an MQTT endpoint.
	Topic, Type string
	Data        []byte
}

// Message returns the input as a chain takes it.
func (in Input) Message() types.RuleMsg {
	message := types.NewMsg(0, cmp.Or(in.Type, in.Topic, inputType), types.JSON, types.NewMetadata(), string(in.Data))
	message.Id = cmp.Or(in.ID, message.Id)
	if in.Topic != "" {
		message.Metadata.PutValue(stream.KeyTopic, in.Topic)
	}
	return message
}
