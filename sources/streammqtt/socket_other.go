//go:build !linux

package streammqtt

import "time"

func (*socket) sleep(wait time.Duration) { time.Sleep(wait) }

func (*socket) limitUnsent() {}
