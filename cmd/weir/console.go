package main

import (
	"cmp"
	"fmt"
	"io"
	"sync"

	"github.com/weirsql/weir/host"
	"github.com/weirsql/weir/internal/secret"
)

// console is the standard error of running chains, which print from many goroutines.
type console struct {
	stderr io.Writer

	mutex    sync.Mutex
	failures int64
	sent     int64
	sentID   string // of the input row that is under way
	sentLine int
}

func (c *console) Write(p []byte) (int, error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return c.stderr.Write(p)
}

// messageID names the message for the next input row, so that its failures
// can give the line.
func (c *console) messageID(line int) string {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.sent++
	c.sentID, c.sentLine = fmt.Sprintf("row-%d", c.sent), line
	return c.sentID
}

func (c *console) printFailure(failure host.Failure) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.failures++
	where := ""
	if c.sent > 0 && failure.MessageID == c.sentID {
		where = fmt.Sprintf("line %d: ", c.sentLine)
	}
	if failure.Node != "" {
		where += fmt.Sprintf("node %q: ", failure.Node)
	}
	note(c.stderr, "%s%s: %s", where, cmp.Or(failure.Reason, "failed"), describe(secret.Hide(failure.Error), secret.Hide(failure.Data)))
}

func (c *console) failureCount() int64 {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return c.failures
}
