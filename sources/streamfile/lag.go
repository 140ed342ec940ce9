package streamfile

import (
	"slices"

	"github.com/weirsql/weir/sources/internal/source"
)

// partitionOf returns a file's partition, which it shares with the files that had its name before it.
func (c *conn) partitionOf(f *file) uint64 {
	if c.isPaced() {
		return 0
	}
	return source.PartitionID(f.Name)
}

// isPaced reports whether the rows are sent as if they were live.
func (c *conn) isPaced() bool { return c.pace != pace{} }

// Lag names the files that are left of the round. They are read one after the other, so the last ones matter most.
func (c *conn) Lag() source.Lag {
	if c.isPaced() {
		return source.Lag{}
	}
	var waiting []source.Partition
	for _, f := range slices.Backward(c.round) {
		p := source.Partition{ID: c.partitionOf(f), Topic: f.Name}
		if len(waiting) == source.MostPartitions {
			break
		}
		if !slices.Contains(waiting, p) {
			waiting = append(waiting, p)
		}
	}
	return source.Lag{Behind: len(c.round) > 0 || c.unsettled, Partitions: waiting}
}
