package rulehost

import (
	"fmt"

	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir/internal/rulehost/chain"
	"github.com/weirsql/weir/internal/stream"
)

// Follower is a node that can apply the changes of a live table.
type Follower interface {
	// CheckTable returns why the node, as it is configured, cannot take a table's changes.
	CheckTable(*stream.LiveTable) error
}

// CheckConnection returns an error if a connection gives a live table to a [Follower] that cannot take it. The nodes may be nil.
func CheckConnection(connection types.NodeConnection, from, to types.Node) error {
	query, isQuery := from.(Bound)
	follower, isFollower := to.(Follower)
	if connection.Type != StreamEvent || !isQuery || !isFollower {
		return nil
	}
	table := stream.LiveTableOf(query.Binding().config.Query)
	if table == nil {
		return nil
	}
	if err := follower.CheckTable(table); err != nil {
		return fmt.Errorf("%q cannot follow the live table of %q: %w", connection.ToId, connection.FromId, err)
	}
	return nil
}

// CheckConnections ends the Init of a SQL node, a [Decoder] or a [Follower]. RuleGo loads nodes in any order, and has no hook
// after the last that can still keep the former chain running. So the later of two to load checks their connection.
func (p *Place) CheckConnections(self types.Node) error {
	definition := p.definition()
	if definition == nil {
		return nil
	}
	for _, connection := range definition.Metadata.Connections {
		var err error
		switch p.ID {
		case connection.FromId:
			err = CheckConnection(connection, self, chain.Node(p.Chain, connection.ToId))
		case connection.ToId:
			err = CheckConnection(connection, chain.Node(p.Chain, connection.FromId), self)
		}
		if err != nil {
			return err
		}
	}
	return p.checkClusters(definition, self)
}
