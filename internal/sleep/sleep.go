// Package sleep waits for a time, or for the end of a context.
package sleep

import (
	"context"
	"time"
)

// For returns once the time has passed or ctx is done, with the error of ctx.
func For(ctx context.Context, wait time.Duration) error {
	select {
	case <-ctx.Done():
	case <-time.After(wait):
	}
	return ctx.Err()
}

// Until is For up to a moment, which may have passed.
func Until(ctx context.Context, due time.Time) error { return For(ctx, time.Until(due)) }
