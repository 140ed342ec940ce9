package rulehost

import (
	"bytes"
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/rulego/rulego/api/types"
	"github.com/rulego/rulego/components/external"

	"github.com/weirsql/weir/internal/secret"
	"github.com/weirsql/weir/internal/stream"
)

// classify tells the runtime what kind of failure a node's is. The error that it returns holds no URL, which might hold a secret.
func classify(err error, msg types.RuleMsg, nodeType string) error {
	if err == nil { // as from a node that names the relation itself
		status, _ := strconv.Atoi(msg.Metadata.GetValue(external.StatusCodeMetadataKey))
		if status == 0 {
			return errors.New("it gave no cause")
		}
		err = &statusError{status, errors.New(msg.Metadata.GetValue(external.ErrorBodyMetadataKey))}
	}
	var status *statusError
	var request *url.Error
	switch {
	case stream.IsNotNow(err), errors.As(err, new(*stream.SuspectError)):
		return err
	case errors.As(err, &status):
		return status.classify()
	case errors.As(err, &request):
		return classifyRequest(request, len(msg.GetBytes()))
	case isOutage(err) && scriptType.MatchString(nodeType), quotesOutage(err, msg): // a script's error may quote the row in any form
		return &stream.SuspectError{Err: err}
	case isOutage(err):
		return &stream.NotNowError{Err: err}
	case mayBeOutage.MatchString(err.Error()):
		return &stream.SuspectError{Err: err}
	}
	return err
}

func (e *statusError) classify() error {
	described := fmt.Errorf("HTTP %d %s", e.status, http.StatusText(e.status))
	if body := e.Error(); body != "" {
		described = fmt.Errorf("%w: %.200q", described, secret.Hide(body))
	}
	switch status := e.status; {
	case status == http.StatusMovedPermanently:
		return &stream.SuspectError{Err: fmt.Errorf("HTTP %d: the redirect would drop the body, so give the node the URL that it leads to", status)}
	case status == http.StatusForbidden, status == http.StatusNotFound, status == http.StatusInternalServerError:
		return &stream.SuspectError{Err: described}
	case status == http.StatusUnauthorized, status == http.StatusRequestTimeout, status == http.StatusTooManyRequests, status > http.StatusInternalServerError:
		return &stream.NotNowError{Err: described}
	}
	return described
}

// largeBody is a size at which a server may hang up for that reason alone.
const largeBody = 16 << 10

func classifyRequest(failed *url.Error, bodyBytes int) error {
	address, err := url.Parse(failed.URL)
	if err != nil || address.Host == "" {
		return fmt.Errorf("its URL is not valid: %w", failed.Err)
	}
	cause := fmt.Errorf("%s: %w", address.Host, failed.Err)
	var operation *net.OpError
	cannotConnect := errors.As(cause, &operation) && operation.Op == "dial"
	switch {
	case strings.Contains(failed.Err.Error(), "invalid header field"):
		return cause
	case bodyBytes >= largeBody && !cannotConnect && !failed.Timeout():
		return &stream.SuspectError{Err: cause}
	}
	return &stream.NotNowError{Err: cause}
}

var (
	outages = []error{
		io.EOF, io.ErrUnexpectedEOF, io.ErrClosedPipe, net.ErrClosed, context.DeadlineExceeded, context.Canceled,
		driver.ErrBadConn, sql.ErrConnDone, syscall.ECONNREFUSED, syscall.ECONNRESET, syscall.EPIPE, syscall.ENOSPC, syscall.EROFS, syscall.EIO,
	}
	// scriptType matches the nodes that run a user's code.
	scriptType = regexp.MustCompile(`^(x/)?(js|lua|expr|log$|switch$)`)
	// passingStates are SQLSTATE's for a lost connection, refused credentials, a transaction that was
	// rolled back, want of resources, a lock, an operator's intervention, a system error and a read-only server.
	passingStates = regexp.MustCompile(`^(08|28|40|53|55P03|57|58|25006)`)
	// Many nodes give only text. These are the words of SQLite, MySQL, RuleGo's MQTT client and Paho for a server that is away.
	outageText = regexp.MustCompile(`(?i)database (table )?is (locked|closed)|database or disk is full|SQLITE_(BUSY|LOCKED|FULL|IOERR)|` +
		`^Error (1040|1045|1053|1114|1205|1213|1290)\b|invalid connection|not connected|publish timeout|failed to connect|connection (refused|reset|lost)|broken pipe`)
	// mayBeOutage are words that a script's error, or a row's own text, might hold too. A missing table or permission is every message's fault alike.
	mayBeOutage = regexp.MustCompile(`(?i)time(d )?out|deadline|connect|unavailable|unreachable|no such (host|table)|(relation|table|database) .*(does not|doesn't) exist|` +
		`try again|too many|locked|busy|closed|denied|unauthori[sz]ed|not authori[sz]ed|not init|read-?only|unable to open|\bEOF\b`)
)

func isOutage(err error) bool {
	var state interface{ SQLState() string }
	if errors.As(err, &state) {
		return passingStates.MatchString(state.SQLState())
	}
	return hasOutageType(err) || outageText.MatchString(err.Error())
}

// quotesOutage reports whether the only sign of an outage is words that the message has too, as in "Duplicate entry 'connection lost'".
func quotesOutage(err error, msg types.RuleMsg) bool {
	words := outageText.Find([]byte(err.Error()))
	isTyped := hasOutageType(err) || errors.As(err, new(interface{ SQLState() string }))
	return words != nil && !isTyped && bytes.Contains(msg.GetBytes(), words)
}

func hasOutageType(err error) bool {
	var operation *net.OpError
	var lookup *net.DNSError
	var timeout interface{ Timeout() bool }
	return errors.As(err, &operation) || errors.As(err, &lookup) || errors.As(err, &timeout) && timeout.Timeout() ||
		slices.ContainsFunc(outages, func(outage error) bool { return errors.Is(err, outage) })
}
