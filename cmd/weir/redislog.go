//go:build !no_redis

package main

import "github.com/redis/go-redis/v9/logging"

// The client would print each failed dial, which the nodes already log, throttled and by name.
func init() { logging.Disable() }
