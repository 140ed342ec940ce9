package streammqtt

import (
	"syscall"
	"time"

	"github.com/weirsql/weir/internal/connect"
)

// sleep waits with the socket's low-water mark raised, or each packet would still wake Go's poller.
func (s *socket) sleep(wait time.Duration) {
	connect.SetLowWater(s.Conn, bufferBytes)
	time.Sleep(wait)
	connect.SetLowWater(s.Conn, 1)
}

// limitUnsent makes a write wait for a broker that is slow to read. The system would otherwise hold
// several laps of acknowledgements, and after a crash the same packet id would stand for several messages.
func (s *socket) limitUnsent() {
	const tcpNotSentLowWater, mostUnsentBytes = 25, 4 << 10
	s.setOption(syscall.IPPROTO_TCP, tcpNotSentLowWater, mostUnsentBytes)
}

// setOption fails for a socket that has no such option, or is closed, which the next read reports.
func (s *socket) setOption(level, option, value int) {
	if conn, ok := s.Conn.(syscall.Conn); ok {
		if raw, err := conn.SyscallConn(); err == nil {
			_ = raw.Control(func(fd uintptr) { _ = syscall.SetsockoptInt(int(fd), level, option, value) })
		}
	}
}
