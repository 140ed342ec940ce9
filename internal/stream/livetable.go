package stream

import (
	"slices"

	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/stream/codec"
)

// LiveTable describes the table of a query that ends in EMIT CHANGES. Messages share one, so it is only read.
type LiveTable struct {
	// Key has the columns that tell the rows apart, if HasKey is set. It is then empty for a table of one row.
	Key    []string
	HasKey bool
	// OnlyGrows is set if no row is ever replaced or deleted.
	OnlyGrows bool
	// HasFixedColumns is set if each row has the same columns, which is not so with SELECT *.
	HasFixedColumns bool
}

// LiveTableOf returns nil unless the query ends in EMIT CHANGES.
func LiveTableOf(query *engine.Query) *LiveTable {
	if query.Kind() != engine.KindLive {
		return nil
	}
	key, hasKey := query.Key()
	return &LiveTable{Key: key, HasKey: hasKey, OnlyGrows: !hasKey && !query.HoldsTable(), HasFixedColumns: query.Columns() != nil}
}

// equal accepts nil on either side.
func (t *LiveTable) equal(other *LiveTable) bool {
	if t == nil || other == nil {
		return t == other
	}
	return slices.Equal(t.Key, other.Key) && t.HasKey == other.HasKey && t.OnlyGrows == other.OnlyGrows && t.HasFixedColumns == other.HasFixedColumns
}

// transferLiveTable uses five tags, from this one on. It stores nothing for nil.
func transferLiveTable(c *codec.Codec, tag byte, table **LiveTable) {
	exists := *table != nil
	codec.Flag(c, tag, &exists)
	if !exists {
		return
	}
	if c.Decoding {
		*table = new(LiveTable)
	}
	t := *table
	codec.Texts(c, tag+1, &t.Key)
	codec.Flag(c, tag+2, &t.HasKey)
	codec.Flag(c, tag+3, &t.OnlyGrows)
	codec.Flag(c, tag+4, &t.HasFixedColumns)
}
