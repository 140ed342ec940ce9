package streamdecode

import (
	"strconv"

	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir/components/streamdecode/internal/payload"
	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/rulehost"
	"github.com/weirsql/weir/internal/stream"
)

const reasonSchema engine.Reason = "schema"

// rejection is why a message leaves by Failure.
type rejection struct {
	reason engine.Reason
	cause  error
	rows   int // of an array, where the schema has counted them
}

// onto returns the message with the rejection in its metadata, which it changes.
func (r *rejection) onto(msg types.RuleMsg) types.RuleMsg {
	msg.Metadata.PutValue(stream.KeyReason, string(r.reason))
	r.count(msg.Metadata)
	return msg
}

func (r *rejection) count(metadata *types.Metadata) {
	if r != nil && r.rows > 0 {
		metadata.PutValue(stream.KeyRejectedCount, strconv.Itoa(r.rows))
	}
}

func fail(ctx types.RuleContext, msg types.RuleMsg, r *rejection) {
	rulehost.Reject(ctx, r.onto(msg), r.cause)
}

// result is what the stages made of a payload.
type result struct {
	rows     payload.Value
	metadata map[string]string
	// rejected is set when the schema refused some of an array's rows, which are then in rejectedRows.
	rejected     *rejection
	rejectedRows payload.Value
}

// onto returns the message with the rows as its data. It changes the metadata.
func (r *result) onto(msg types.RuleMsg) types.RuleMsg {
	for key, value := range r.metadata {
		msg.Metadata.PutValue(key, value)
	}
	r.rejected.count(msg.Metadata)
	msg.DataType, msg.Data = types.JSON, types.NewSharedDataFromBytesWithType(r.rows, types.JSON)
	return msg
}

// successor returns a new message with the time, type and metadata of another.
func successor(to types.RuleMsg, dataType types.DataType, data []byte) types.RuleMsg {
	return types.NewMsgFromBytes(to.Ts, to.Type, dataType, to.Metadata.Copy(), data)
}
