package streammqtt

import (
	"syscall"
	"time"
)

// sleep waits with the socket's low-water mark raised, or each packet would still wake Go's poller.
func (s *socket) sleep(wait time.Duration) {
	s.wakeAt(bufferBytes)
	time.Sleep(wait)
	s.wakeAt(1)
}

// wakeAt can fail only for a closed socket, which the next read reports.
func (s *socket) wakeAt(bytes int) {
	if conn, ok := s.Conn.(syscall.Conn); ok {
		if raw, err := conn.SyscallConn(); err == nil {
			_ = raw.Control(func(fd uintptr) { _ = syscall.SetsockoptInt(int(fd), syscall.SOL_SOCKET, syscall.SO_RCVLOWAT, bytes) })
		}
	}
}
