package connect

import (
	"net"
	"syscall"
)

// SetLowWater has a reader of a TCP connection woken only once so many bytes have come, or the connection has ended.
// It does nothing for another kind of connection, or for one that is closed, which the next read reports.
func SetLowWater(conn net.Conn, bytes int) {
	if conn, ok := conn.(syscall.Conn); ok {
		if raw, err := conn.SyscallConn(); err == nil {
			_ = raw.Control(func(fd uintptr) { _ = syscall.SetsockoptInt(int(fd), syscall.SOL_SOCKET, syscall.SO_RCVLOWAT, bytes) })
		}
	}
}
