//go:build !linux

package streammqtt

import "time"

func (*socket) doze(wait time.Duration) { time.Sleep(wait) }
