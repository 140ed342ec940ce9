package rulehost

import (
	"fmt"

	"github.com/weirsql/weir/internal/rulehost/chain"
	"github.com/weirsql/weir/internal/stream"
)

// Follower is a node that can apply the changes of a live table.
//
// RuleGo loads a chain's nodes in any order, and has no hook after the last that can still keep the
// former chain running. So of a query and a follower that are connected, the later to load checks the pair.
type Follower interface {
	// CheckTable returns why the node, as it is configured, cannot take a table's changes.
	CheckTable(*stream.LiveTable) error
}

// CheckQueriesBefore is for a follower's Init.
func (p *Place) CheckQueriesBefore(follower Follower) error {
	for from, to := range p.resultConnections {
		if to != p.ID {
			continue
		}
		query := bindingAt(p.Chain, from)
		if query == nil {
			continue
		}
		if err := checkFollower(follower, to, query.config, from); err != nil {
			return err
		}
	}
	return nil
}

// checkFollowersAfter is for a SQL node's Init.
func (p *Place) checkFollowersAfter(query *stream.Config) error {
	for from, to := range p.resultConnections {
		if from != p.ID {
			continue
		}
		follower, isFollower := chain.Node(p.Chain, to).(Follower)
		if !isFollower {
			continue
		}
		if err := checkFollower(follower, to, query, from); err != nil {
			return err
		}
	}
	return nil
}

func checkFollower(follower Follower, followerID string, query *stream.Config, queryID string) error {
	table := stream.LiveTableOf(query.Query)
	if table == nil {
		return nil
	}
	if err := follower.CheckTable(table); err != nil {
		return fmt.Errorf("%q cannot follow the live table of %q: %w", followerID, queryID, err)
	}
	return nil
}

// resultConnections yields the ids at both ends of each of the chain's connections by stream_event.
func (p *Place) resultConnections(yield func(from, to string) bool) {
	definition := p.definition()
	if definition == nil {
		return
	}
	for _, connection := range definition.Metadata.Connections {
		if connection.Type == StreamEvent && !yield(connection.FromId, connection.ToId) {
			return
		}
	}
}
