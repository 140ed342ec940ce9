package streamkafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirsql/weir/internal/kafkaclient"
	"github.com/weirsql/weir/sources/internal/source"
)

const (
	// The cluster is asked how it is at most and at least this often.
	shortestRest, longestRest = time.Second, 5 * time.Second
	// complaintLife outlasts the client's longest backoff, so a lasting fault is renewed in time.
	complaintLife = 10 * time.Second
)

// health brings to light the faults that the client would retry in silence.
type health struct {
	host    *source.Host
	catalog *catalog
	wake    chan struct{}

	mu sync.Mutex
	// complaints has the latest for each broker's address, and under "" the latest that is about none.
	complaints map[string]complaint
	// uncommitted is why the last commit failed. It is kept apart, or the failures of fetches would hide it.
	uncommitted error
	stopped     bool
}

type complaint struct {
	cause error
	at    time.Time
}

func newHealth(host *source.Host, c *catalog) *health {
	return &health{host: host, catalog: c, wake: make(chan struct{}, 1), complaints: map[string]complaint{}}
}

func (h *health) complain(cause error) { h.record("", cause) }

func (h *health) record(about string, cause error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if cause == nil {
		delete(h.complaints, about)
		return
	}
	h.complaints[about] = complaint{cause, time.Now()}
	h.checkSoon()
}

// noteCommit takes the outcome of a commit, which stands until the next.
func (h *health) noteCommit(failure error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.uncommitted = failure
	if failure != nil {
		h.checkSoon()
	}
}

func (h *health) commitFailure() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.uncommitted
}

func (h *health) checkSoon() {
	select {
	case h.wake <- struct{}{}:
	default:
	}
}

// newest returns the latest complaint that still holds.
func (h *health) newest() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	newest := complaint{at: time.Now().Add(-complaintLife)}
	for _, c := range h.complaints {
		if c.at.After(newest.at) {
			newest = c
		}
	}
	return newest.cause
}

func addressOf(broker kgo.BrokerMetadata) string {
	return net.JoinHostPort(broker.Host, strconv.Itoa(int(broker.Port)))
}

func (h *health) OnBrokerConnect(broker kgo.BrokerMetadata, _ time.Duration, _ net.Conn, err error) {
	switch seed := broker.NodeID < 0; {
	case errors.Is(err, context.Canceled):
	case err == nil:
		h.record(addressOf(broker), nil)
	case !seed: // one seed that answers is enough
		h.record(addressOf(broker), fmt.Errorf("broker %d, which the cluster advertises as %s: %w", broker.NodeID, addressOf(broker), err))
	}
}

var errBatchTooLarge = fmt.Errorf("%w until the group's offset is moved past it", kafkaclient.ErrBatchTooLarge)

// OnBrokerRead sees a response that is too large, which the client would ask for again for ever.
func (h *health) OnBrokerRead(broker kgo.BrokerMetadata, key int16, _ int, _, _ time.Duration, err error) {
	if key == kmsg.Fetch.Int16() && kafkaclient.IsTooLarge(err) {
		h.complain(fmt.Errorf("broker %d: %w", broker.NodeID, errBatchTooLarge))
	}
}

func (*health) Level() kgo.LogLevel { return kgo.LogLevelInfo }

// Log picks out the client's only sign that records were deleted before they were read.
func (h *health) Log(_ kgo.LogLevel, message string, details ...any) {
	if strings.Contains(message, kerr.OffsetOutOfRange.Message) {
		h.host.Note("positions that Kafka no longer holds, so records may have been deleted unread", fmt.Errorf("%v", details))
	}
}

// askForTopics fails if the cluster does not answer.
func (h *health) askForTopics(ctx context.Context, client *kgo.Client) (*kmsg.MetadataResponse, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if err := kafkaclient.Ping(ctx, client); err != nil {
		return nil, err
	}
	response, err := h.catalog.describe(ctx, client)
	if err != nil {
		return nil, cmp.Or(h.newest(), fmt.Errorf("no broker answers: %w", err))
	}
	return response, nil
}

// checkTopics returns why a topic cannot be read. It accepts nil.
func checkTopics(metadata *kmsg.MetadataResponse) error {
	if metadata == nil {
		return nil
	}
	for _, topic := range metadata.Topics {
		if err := kerr.ErrorForCode(topic.ErrorCode); err != nil && topic.Topic != nil {
			return fmt.Errorf("topic %s: %w", *topic.Topic, err)
		}
	}
	return nil
}

func (h *health) watch(ctx context.Context, client *kgo.Client) {
	for wasUnreadable := false; ctx.Err() == nil; {
		metadata, away := h.askForTopics(ctx, client)
		unreadable := checkTopics(metadata)
		if wasUnreadable && away == nil {
			client.ForceMetadataRefresh() // by itself, it may take minutes to notice a new topic
		}
		wasUnreadable = unreadable != nil || wasUnreadable && away != nil
		fault := cmp.Or(away, unreadable, h.commitFailure(), h.newest())
		h.report(source.Trouble{Fault: fault, Away: away != nil})
		rest(ctx, shortestRest, nil)
		if fault == nil {
			rest(ctx, longestRest-shortestRest, h.wake)
		}
	}
}

func (h *health) report(trouble source.Trouble) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if !h.stopped {
		h.host.Report(trouble)
	}
}

func (h *health) stop() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.stopped = true
	h.host.Report(source.Trouble{})
}

func rest(ctx context.Context, wait time.Duration, wake <-chan struct{}) {
	select {
	case <-ctx.Done():
	case <-wake:
	case <-time.After(wait):
	}
}
