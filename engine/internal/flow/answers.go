package flow

// Answer is what a remote table holds for one key. It never changes, so caches and pipelines share it.
type Answer struct {
	// Rows holds each row as its join stores it, after its length.
	Rows []byte
	// ByHash is set when there are too many rows to try them all.
	ByHash map[uint32][][]byte
	// Err says why the rows are not known.
	Err error
}

// Answered is what one join with a remote table was told for a batch.
type Answered struct {
	Keys    []string
	Answers []*Answer
	// Places finds a key in both.
	Places map[string]int32
}
