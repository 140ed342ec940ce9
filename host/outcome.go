package host

import (
	"bytes"
	"encoding/json"

	"github.com/rulego/rulego/api/types"
)

// What Weir's nodes put on a message, as any other node of a chain reads it.
const (
	matchKey   = "match"
	flushedKey = "flushed"
	reasonKey  = "reason"
	resultKey  = "resultId"
)

// Outcomes receive the messages that reach the end of a chain.
type Outcomes struct {
	// Results takes the rows of one message, as JSON Lines.
	Results func(lines []byte)
	Failure func(Failure)

	// Result, if set, is called in place of Results, with the whole message and the node at which it ended.
	Result func(at types.RuleContext, message types.RuleMsg)
	// Kept, if set, hears of each attempt that failed and left its message in a backlog or among the dead letters.
	Kept func(Failure)
}

// Failure is a message that left a node by a Failure relation that leads nowhere.
type Failure struct {
	MessageID string
	ResultID  string // empty unless it is the result of a query with state
	Chain     string
	Node      string
	Reason    string // empty unless one of Weir's nodes rejected it
	Error     string
	Data      string
}

func failureOf(ctx types.RuleContext, message types.RuleMsg, err error) Failure {
	failure := Failure{
		MessageID: message.Id,
		ResultID:  message.Metadata.GetValue(resultKey),
		Reason:    message.Metadata.GetValue(reasonKey),
		Error:     message.Metadata.GetValue(types.KeyErrorMsg),
		Data:      message.GetData(),
	}
	if nodeType(ctx.Self()) != "" {
		failure.Chain, failure.Node = ctx.RuleChain().GetNodeId().Id, ctx.GetSelfId()
	}
	if err != nil {
		failure.Error = err.Error()
	}
	return failure
}

// jsonLines gives a line to each element of an array, and one to anything
// else. A later node may have turned a result into text, which is quoted.
func jsonLines(data []byte) []byte {
	rows := []json.RawMessage{data}
	if bytes.HasPrefix(bytes.TrimSpace(data), []byte("[")) {
		var elements []json.RawMessage
		if json.Unmarshal(data, &elements) == nil {
			rows = elements
		}
	}
	var lines bytes.Buffer
	for _, row := range rows {
		if json.Compact(&lines, row) != nil {
			quoted, _ := json.Marshal(string(row)) // no string fails
			lines.Write(quoted)
		}
		lines.WriteByte('\n')
	}
	return lines.Bytes()
}
