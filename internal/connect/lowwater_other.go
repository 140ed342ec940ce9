//go:build !linux

package connect

import "net"

// SetLowWater does nothing on this system, where a reader is woken for any byte.
func SetLowWater(net.Conn, int) {}
