package rulehost

import (
	"errors"
	"net/http"
	"net/url"
	"reflect"
	"strconv"

	"github.com/rulego/rulego/api/types"
	"github.com/rulego/rulego/components/external"
	ruleengine "github.com/rulego/rulego/engine"
)

// httpCall is RuleGo's restApiCall, as it treats the answers and results of SQL nodes. By itself that
// node takes only status 200 for success, and its error for any other holds just the response's body.
type httpCall struct {
	*external.RestApiCallNode
	// forResults is the same node, but follows no redirect that would drop what it has to deliver.
	forResults *external.RestApiCallNode
}

func newHTTPCall(node *external.RestApiCallNode) httpCall {
	twin := &external.RestApiCallNode{Config: node.Config}
	// The node has no way to set its client's policy, and keeps the client in a private field.
	field := reflect.ValueOf(twin).Elem().FieldByName("httpClient")
	if twin.Init(types.Config{}, nil) != nil || !field.IsValid() || field.Type() != reflect.TypeFor[*http.Client]() {
		return httpCall{node, node}
	}
	(*http.Client)(field.UnsafePointer()).CheckRedirect = keepBody
	return httpCall{node, twin}
}

// keepBody refuses the redirects after which Go's client would send a GET, whose success would pass for delivery.
// Status 303 says that the request has been dealt with, and so does the 302 of Google Apps Script.
func keepBody(next *http.Request, earlier []*http.Request) error {
	const mostRedirects = 10 // as by default
	isDealtWith := next.Response.StatusCode == http.StatusSeeOther || next.URL.Host == "script.googleusercontent.com"
	if len(earlier) >= mostRedirects || next.Method != earlier[len(earlier)-1].Method && !isDealtWith {
		return http.ErrUseLastResponse
	}
	return nil
}

// watchHTTPCalls puts an httpCall in the place of each restApiCall. A called chain needs that too, so every chain gets it.
func watchHTTPCalls(chain *ruleengine.RuleChainCtx) {
	for _, definition := range chain.Definition().Metadata.Nodes {
		found, _ := chain.GetNodeById(nodeID(definition.Id))
		if call, ok := instanceOf(found).(*external.RestApiCallNode); ok {
			holder := found.(*ruleengine.RuleNodeCtx)
			holder.Lock()
			holder.Node = newHTTPCall(call)
			holder.Unlock()
		}
	}
}

func (c httpCall) OnMsg(ctx types.RuleContext, msg types.RuleMsg) {
	h := hopOf(ctx)
	if h == nil || h.outlet == 0 && !h.attempt.resends {
		c.RestApiCallNode.OnMsg(ctx, msg)
		return
	}
	// An earlier call's status must not pass for this one's.
	former := msg.Metadata.GetValue(external.StatusCodeMetadataKey)
	if h.outlet == 0 {
		c.RestApiCallNode.OnMsg(&httpContext{RuleContext: ctx, formerStatus: former}, msg)
		return
	}
	c.forResults.OnMsg(&httpContext{RuleContext: ctx, formerStatus: former, isResult: true}, msg)
}

type httpContext struct {
	types.RuleContext
	formerStatus string
	// isResult makes any 2xx a success. A message of no stage only gains the status in its error, which tells an outage.
	isResult bool
}

func (c *httpContext) TellFailure(msg types.RuleMsg, err error) {
	text := msg.Metadata.GetValue(external.StatusCodeMetadataKey)
	status, _ := strconv.Atoi(text)
	// The node makes the error of a response from its body alone. Any other has a type of its own, or wraps one.
	hasResponse := status != 0 && !errors.As(err, new(*url.Error)) && (text != c.formerStatus || !isOutage(err))
	switch {
	case !hasResponse:
		c.RuleContext.TellFailure(msg, err)
	case status/100 == 2 && c.isResult:
		msg.Metadata.Delete(external.ErrorBodyMetadataKey)
		msg.SetData(err.Error())
		c.TellSuccess(msg)
	default:
		c.RuleContext.TellFailure(msg, &statusError{status, err})
	}
}

// statusError has the text of the node's own error, which is the response's body.
type statusError struct {
	status int
	error
}
