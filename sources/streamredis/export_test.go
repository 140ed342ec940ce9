package streamredis

// MostUnacknowledged is the limit in tests, where the real one would take seconds to reach.
const MostUnacknowledged = 3000

func init() { mostUnacknowledged = MostUnacknowledged }
