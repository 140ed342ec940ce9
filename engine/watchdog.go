package engine

// WithWatchdog lets a caller stop a query at any point, even in the middle of what one row causes. check is called
// during Compile, and by the query's pipelines for each step, each function call, each candidate of a join or a
// pattern, and each row that passes between two operators. It gets the bytes of text at hand: those of that row, of a
// call's arguments, or of what is being computed.
//
// To stop, check panics, and the caller recovers. The pipeline must not be used after that.
func WithWatchdog(check func(textBytes int)) Option {
	return func(s *settings) { s.Watchdog = check }
}
