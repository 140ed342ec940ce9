// Package syntax turns SQL text into a tree.
package syntax

import (
	"fmt"

	"github.com/weirsql/weir/internal/suggest"
)

// Span is a range of bytes in the SQL text.
type Span struct{ Start, End int }

// Pos returns the span, for the nodes that embed it.
func (s Span) Pos() Span { return s }

// Error is a refusal of the SQL at one place.
type Error struct {
	Span
	Message string
	Hint    string
}

func (e *Error) Error() string { return e.Message }

// Refuse stops parsing or planning at the first fault. Catch turns it into an error.
func Refuse(at Span, format string, args ...any) {
	RefuseWithHint(at, "", format, args...)
}

// RefuseWithHint is Refuse with advice on what to write instead.
func RefuseWithHint(at Span, hint, format string, args ...any) {
	panic(&Error{Span: at, Message: fmt.Sprintf(format, args...), Hint: hint})
}

// DidYouMean returns a hint that names the candidate nearest to word, or "".
func DidYouMean(word string, candidates []string) string {
	if nearest := suggest.Nearest(word, candidates); nearest != "" {
		return "did you mean " + nearest + "?"
	}
	return ""
}

// Catch runs work and returns the refusal that stopped it, if any.
func Catch(work func()) (refusal *Error) {
	defer func() {
		cause := recover()
		refusal, _ = cause.(*Error)
		if cause != nil && refusal == nil {
			panic(cause)
		}
	}()
	work()
	return nil
}
