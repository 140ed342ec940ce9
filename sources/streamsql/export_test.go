package streamsql

// A tie at the real limit takes seconds to read.
func init() { longestTie = 1500 }
