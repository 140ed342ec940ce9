package metrics

import "github.com/weirsql/weir/engine"

// Decoder is the figures of one x/streamDecode node at one moment. The counts
// start at zero with the process, and go on through every reload that keeps the node's id.
type Decoder struct {
	// ID is the node's in its chain.
	ID string
	// Stages are those that the node now has, in their usual order.
	Stages []Stage
}

// Stage counts what one stage of decoding has done with messages, or for the schema with rows.
type Stage struct {
	// Name is input, rate_limit, decompress, format or schema.
	Name string
	// In is always Out plus Superseded plus Held plus the sum of Rejected.
	In, Out  int64
	Rejected map[engine.Reason]int64
	// Superseded counts what the rate limit dropped for something later, and Held what it has now.
	Superseded, Held int64
}
