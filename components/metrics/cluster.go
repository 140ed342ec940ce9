package metrics

// Cluster is what one member knows of the cluster that runs a node.
type Cluster struct {
	// Name is that of the consumer group. Member is this one's, as its host's name and its process's id.
	Name, Member string
	// KeyGroups has them all, in order. It is empty while the member is not in the group.
	KeyGroups []KeyGroup
	// Exchanged counts the rows that the member has sent from one key group to another.
	Exchanged int64
}

// KeyGroup is a share of a query's keys, with the partitions that are read for it.
type KeyGroup struct {
	Number int
	// Member holds it, and is empty if none is known to. IsOwn is set if that is this member.
	Member string
	IsOwn  bool
	// Lag counts the records of its partitions that are not committed yet.
	Lag int64
	// Restored is how much of an own key group's state has been brought back, from 0 to 1. At 1 it runs.
	Restored float64
}
