package rulehost

import "context"

// NotNowError is the cause of a Failure that will pass. A node whose result ends with it sends the result again.
type NotNowError struct{ Err error }

func (e *NotNowError) Error() string { return e.Err.Error() }
func (e *NotNowError) Unwrap() error { return e.Err }

// Sender is the value of SenderKey in the context of a message whose sender would tire of waiting for it.
type Sender interface {
	// Hold makes it wait, and neither send the message again nor give up, until release is called.
	Hold() (release func())
}

// SenderKey is a context's key for its Sender.
type SenderKey struct{}

// HoldSender is for a node that applies back-pressure. ctx may be nil, or have no Sender.
func HoldSender(ctx context.Context) (release func()) {
	if ctx != nil {
		if sender, ok := ctx.Value(SenderKey{}).(Sender); ok {
			return sender.Hold()
		}
	}
	return func() {}
}
