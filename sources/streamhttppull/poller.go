package streamhttppull

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"maps"
	"strings"
	"time"

	"github.com/weirsql/weir/internal/gotemplate"
	"github.com/weirsql/weir/internal/rawjson"
	"github.com/weirsql/weir/internal/sleep"
	"github.com/weirsql/weir/internal/stream"
	"github.com/weirsql/weir/internal/webclient"
	"github.com/weirsql/weir/sources/internal/source"
)

const (
	messageType = "http"
	// answerNote is the position's note that holds an answer until the chain has taken it.
	answerNote = "answer"
)

type poller struct {
	host              *source.Host
	client            *webclient.Client
	interval, timeout time.Duration
	isIncremental     bool
	firstStates       map[string]json.RawMessage
	// keepsTime is set if a template reads the time of the last request.
	keepsTime bool
	about     string

	// due is when the next request starts, and digest that of the last answer which the chain has taken.
	due    time.Time
	digest [sha256.Size]byte
}

// cursor is what the next request depends on.
type cursor struct {
	States   map[string]json.RawMessage `json:"states,omitempty"`
	LastPull int64                      `json:"lastPull,omitempty"`
	// Answer is the offset of the last answer that was stored: the number of its connection, and its number in that.
	Answer [2]uint64 `json:"answer,omitzero"`
}

func (p *poller) Connect(ctx context.Context, _ []string) (_ source.Conn, err error) {
	c := &conn{poller: p}
	if len(p.firstStates) > 0 || p.keepsTime {
		c.position, c.at, err = source.OpenPosition(ctx, p.host, source.Positioning[cursor]{About: p.about})
	}
	if c.at.States == nil {
		c.at.States = p.firstStates
	}
	if c.position != nil {
		c.untaken = maps.Collect(c.position.Notes())[answerNote]
	}
	return c, err
}

type conn struct {
	*poller
	// position is nil if every request is the same.
	position *source.Position[cursor]
	at       cursor
	// next and nextDigest take the place of at and digest at the Commit.
	next       cursor
	nextDigest [sha256.Size]byte
	// untaken is the stored answer, while the chain may lack it. hasStored is set once this connection has stored one.
	untaken   []byte
	hasStored bool
}

func (c *conn) Read(ctx context.Context, batch *source.Batch) error {
	if c.untaken != nil {
		c.next, c.nextDigest = c.at, sha256.Sum256(c.untaken)
		batch.Add(c.storedMessage())
		return nil
	}
	body, err := c.poll(ctx)
	if err != nil {
		return err
	}
	c.nextDigest = sha256.Sum256(body)
	switch {
	case len(body) == 0, c.isIncremental && c.nextDigest == c.digest:
	case c.movesCursor():
		if err := c.store(body); err != nil {
			return err
		}
		batch.Add(c.storedMessage())
	default: // the next request is the same in any case, so its answer is a fresh sample and never a repeat
		batch.Add(source.Message{Type: messageType, Data: body})
	}
	if c.interval == 0 {
		return source.ErrFinished
	}
	return nil
}

// movesCursor reports whether the last answer changes the next request.
func (c *conn) movesCursor() bool {
	return c.keepsTime || !maps.EqualFunc(c.at.States, c.next.States, func(a, b json.RawMessage) bool { return bytes.Equal(a, b) })
}

// store saves an answer together with the cursor that follows it, before the chain gets it. After a crash the
// same bytes go again at the same offset, where a second request might get more rows than the nodes have had.
//
// A power cut can take back a save that the disk did not confirm. So a connection's number is confirmed
// before its first use, and no offset is ever given to a second answer, which the nodes would pass over.
func (c *conn) store(body []byte) error {
	save := c.position.Save
	if !c.hasStored || c.host.Syncs() {
		save = c.position.Announce
	}
	if !c.hasStored {
		c.next.Answer = [2]uint64{c.at.Answer[0] + 1, 0}
	}
	c.next.Answer[1]++
	c.untaken, c.hasStored = c.position.AddToNote(answerNote, body), true
	return save(c.next)
}

func (c *conn) storedMessage() source.Message {
	offset := stream.Offset{Major: c.next.Answer[0], Minor: c.next.Answer[1]}
	return source.Message{Type: messageType, Data: c.untaken, Position: c.position.At("answers", offset)}
}

// poll returns the next answer. After a fault it keeps to the interval, where the loop's own retries would come sooner.
func (c *conn) poll(ctx context.Context) ([]byte, error) {
	for {
		if err := sleep.Until(ctx, c.due); err != nil {
			return nil, err
		}
		now := time.Now()
		c.due = c.due.Add(c.interval)
		if c.due.Before(now) { // requests that were missed are not made up for
			c.due = now.Add(c.interval)
		}
		body, err := c.fetch(ctx, now)
		if err != nil && (c.interval == 0 || ctx.Err() != nil) {
			return nil, err
		}
		c.host.Report(source.Trouble{Fault: err, Away: err != nil})
		if err == nil {
			return body, nil
		}
	}
}

func (c *conn) fetch(ctx context.Context, now time.Time) ([]byte, error) {
	c.at.LastPull = cmp.Or(c.at.LastPull, now.Add(-c.interval).UnixMilli())
	values := map[string]any{pullTime: now.UnixMilli(), lastPullTime: c.at.LastPull}
	for name, value := range c.at.States {
		values[name] = gotemplate.Decode(value)
	}
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	body, err := c.client.Fetch(ctx, values)
	if err != nil {
		return nil, err
	}
	c.next = cursor{States: maps.Clone(c.at.States), Answer: c.at.Answer}
	if c.keepsTime {
		c.next.LastPull = now.UnixMilli()
	}
	if len(c.next.States) == 0 {
		return body, nil
	}
	rows, err := webclient.Rows(body)
	for _, row := range rows {
		for name, value := range rawjson.Members(row) {
			if c.next.States[name] != nil && value[0] != 'n' {
				c.next.States[strings.Clone(name)] = bytes.Clone(value)
			}
		}
	}
	return body, err
}

func (c *conn) Commit(context.Context, int) error {
	c.at, c.digest = c.next, c.nextDigest
	if c.position == nil {
		return nil
	}
	if c.untaken != nil {
		c.untaken = nil
		c.position.RemoveNote(answerNote)
	}
	return c.position.Save(c.at)
}

func (c *conn) Close() error {
	c.client.CloseIdle()
	c.host.Report(source.Trouble{})
	if c.position == nil {
		return nil
	}
	return c.position.Close()
}
