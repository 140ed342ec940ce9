package stream

import (
	"fmt"

	"github.com/weirsql/weir/internal/stream/codec"
)

// Output is a message that a [Share] gives: results, or rows that were rejected.
type Output struct {
	Message
	// Decoder is the id of the one that rejected it before the node, or "".
	Decoder string
	// Sequence is its number among those of its key group.
	Sequence int64
}

// Transfer saves or restores all but the position, with tags from 20 on. stores chooses among the metadata, and may be nil.
func (o *Output) Transfer(c *codec.Codec, stores func(key string) bool) {
	codec.Text(c, 20, &o.Decoder)
	codec.Integer(c, 21, &o.Sequence)
	o.transfer(c, stores)
}

// Branch is a connection by which a cluster's outputs leave.
type Branch struct {
	// Decoder and Outlet are those of its outputs.
	Decoder string
	Outlet  Outlet
	// To is the node that it leads to, or "" for the end of the chain.
	To string
	// InTransaction is set if that node's records are committed with the state.
	InTransaction bool
}

// Takes reports whether an output leaves by the branch.
func (b Branch) Takes(o *Output) bool { return o.Outlet == b.Outlet && o.Decoder == b.Decoder }

// String names the branch in stored state.
func (b Branch) String() string { return fmt.Sprintf("%q %d %q", b.Decoder, b.Outlet, b.To) }

// Record is one that a sink would write to Kafka.
type Record struct {
	Topic string
	// A nil Value is a tombstone.
	Key, Value []byte
	// Headers has the name and then the value of each.
	Headers []string
	// MaxBytes is the size of the largest batch that the topic takes.
	MaxBytes int
}
