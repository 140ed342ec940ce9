package engine

import "github.com/weirsql/weir/engine/internal/jsonrow"

// Recognizer spares most rows of a sender a full check, since senders spell their rows alike.
// Its zero value knows none. It is not safe for concurrent use.
type Recognizer struct{ templates jsonrow.Recognizer }

// Knows reports whether a message differs only in its strings, numbers and literals from a row that was learnt.
// It is then one object of standard JSON in UTF-8, with no space around it. False says nothing of the message.
func (r *Recognizer) Knows(message []byte) bool { return r.templates.Knows(message) }

// Learn takes a message that Knows has not known, and that [NormalizeJSON] has returned. It keeps no reference to it.
func (r *Recognizer) Learn(message []byte) { r.templates.Learn(message) }
