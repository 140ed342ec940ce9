package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/host"
	"github.com/weirsql/weir/host/internal/reply"
	"github.com/weirsql/weir/internal/rulehost"
	rulechain "github.com/weirsql/weir/internal/rulehost/chain"
	"github.com/weirsql/weir/internal/secret"
	"github.com/weirsql/weir/internal/stream"
)

// notifyPatience is how long a sender that has not asked to wait does so anyway. A chain that keeps up has stored the message by then.
const notifyPatience = 100 * time.Millisecond

// ending is how the branches of one message have ended.
type ending struct {
	mutex   sync.Mutex
	first   *types.RuleMsg
	failure error
	// refusal is the error of a chain that cannot take any message, as when its disk is full.
	refusal error
}

func (e *ending) onEnd(ctx types.RuleContext, message types.RuleMsg, err error, relation string) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	if err == nil && relation == types.Failure {
		err = errors.New(cmp.Or(message.Metadata.GetValue(types.KeyErrorMsg), "the message left by Failure"))
	}
	switch {
	case err != nil && ctx != nil && rulehost.IsKept(ctx):
		err = fmt.Errorf("%w; the chain has kept the result, so do not send the message again", err)
	case errors.Is(err, types.ErrRuleChainHasNoNodes):
		e.refusal = err
	case stream.IsNotNow(err):
		e.refusal = &reply.Refusal{Status: http.StatusServiceUnavailable, Err: err}
	}
	e.first, e.failure = cmp.Or(e.first, &message), cmp.Or(e.failure, err)
}

func (e *ending) outcome() (*types.RuleMsg, error) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	return e.first, e.failure
}

func (e *ending) refused() error {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	return e.refusal
}

// send gives the request's message to its chain, as [host.Folder.Send] does.
func (s *rules) send(w http.ResponseWriter, r *http.Request, options ...types.RuleContextOption) (passage context.Context, err error) {
	id := r.PathValue("id")
	if _, err := s.folder.Get(id); err != nil {
		return nil, err
	}
	if running, isRunning := s.folder.Pool().Get(id); isRunning {
		start, err := startOf(r, running)
		if err != nil {
			return nil, err
		}
		options = append(options, start...)
	}
	return s.folder.Send(r.Context(), id, func() (types.RuleMsg, error) { return messageOf(w, r) }, options...)
}

// cutOff returns an error if the message's chain has stopped before the message ended.
func cutOff(passage context.Context) error {
	if err := context.Cause(passage); errors.Is(err, host.ErrCutOff) {
		return &reply.Refusal{Status: http.StatusServiceUnavailable, Err: err}
	}
	return nil
}

// startOf returns the options for a message that is to enter at a node that the query names.
func startOf(r *http.Request, running types.RuleEngine) ([]types.RuleContextOption, error) {
	only := r.URL.Query().Get("_onlyNodeId")
	node := cmp.Or(only, r.URL.Query().Get("_fromNodeId"))
	if node == "" {
		return nil, nil
	}
	if root := rulehost.RootOf(running); root == nil || rulechain.Node(root, node) == nil {
		return nil, fmt.Errorf("the chain has no node %.100q", node)
	}
	options := []types.RuleContextOption{types.WithStartNode(node)}
	if only != "" {
		options = append(options, types.WithSkipTellNext())
	}
	return options, nil
}

// messageOf takes the parameters of the query for metadata, and the headers too if one of them asks for that.
func messageOf(w http.ResponseWriter, r *http.Request) (types.RuleMsg, error) {
	body, err := reply.Body(w, r, engine.MaxMessageBytes)
	if err != nil {
		return types.RuleMsg{}, err
	}
	metadata, query := types.NewMetadata(), r.URL.Query()
	for name := range query {
		metadata.PutValue(name, query.Get(name))
	}
	for name := range r.Header {
		if query.Get("_headersToMetadata") == "true" && name != "Authorization" {
			metadata.PutValue(name, r.Header.Get(name))
		}
	}
	metadata.PutValue("id", r.PathValue("id"))
	metadata.PutValue("msgType", r.PathValue("msgType"))
	dataType := types.TEXT
	if strings.HasPrefix(r.Header.Get("Content-Type"), "application/json") {
		dataType = types.JSON
	}
	message := types.NewMsgFromBytes(0, r.PathValue("msgType"), dataType, metadata, body)
	message.Id = cmp.Or(query.Get("msgId"), message.Id)
	return message, nil
}

func (s *rules) execute(w http.ResponseWriter, r *http.Request) error {
	var e ending
	passage, err := s.send(w, r, types.WithOnEnd(e.onEnd))
	if err != nil {
		return err
	}
	select {
	case <-passage.Done():
	case <-r.Context().Done():
		return r.Context().Err()
	}
	if err := cutOff(passage); err != nil {
		return err
	}
	message, failure := e.outcome()
	if failure != nil {
		http.Error(w, secret.Hide(failure.Error()), http.StatusBadRequest)
		return nil
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	if message != nil {
		_, _ = w.Write(message.GetBytes()) // the client has gone
	}
	return nil
}

func (s *rules) notify(w http.ResponseWriter, r *http.Request) error {
	var e ending
	passage, err := s.send(w, r, types.WithOnEnd(e.onEnd))
	if err != nil {
		return err
	}
	patience, cancel := context.WithTimeout(r.Context(), notifyPatience)
	defer cancel()
	select {
	case <-passage.Done():
	case <-patience.Done():
	}
	return cmp.Or(cutOff(passage), e.refused())
}
