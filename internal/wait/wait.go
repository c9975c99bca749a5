// Package wait is a sleep that a context can end.
package wait

import (
	"context"
	"time"
)

// For waits for d, and reports whether ctx is still alive.
func For(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
