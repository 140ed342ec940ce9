package source_test

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"

	"github.com/weirsql/weir/internal/topic"
	"github.com/weirsql/weir/sources/internal/source"
	"github.com/weirsql/weir/sources/internal/sourcetest"
)

const fakeType = "test/source"

type keys = sourcetest.Keys

type fakeConfig struct {
	Server   string `json:"server" label:"Server"`
	Variant  int    `json:"variant"`
	StateDir string `json:"stateDir"`
}

var servers sync.Map

func init() {
	source.Register(source.Kind[fakeConfig]{
		Type: fakeType, Label: "Fake", Defaults: func() fakeConfig { return fakeConfig{} },
		PathLabel: "Topic", Matches: func(path, name string) bool { return topic.Filter(path).Matches(name) },
		Prepare: func(c fakeConfig, host *source.Host) (source.Source, error) {
			s, ok := servers.Load(c.Server)
			if !ok {
				return nil, errors.New("no such server")
			}
			return &client{s.(*server), host, c}, nil
		},
	})
}

// server keeps each message until it is committed, and takes one client at a time.
type server struct {
	name string
	news chan struct{}

	mu                  sync.Mutex
	queue               []source.Message
	committed, connects int
	down, busy          bool
	resumedAt           []int
}

func newServer(t *testing.T) *server {
	t.Helper()
	s := &server{name: t.Name(), news: make(chan struct{}, 1)}
	servers.Store(s.name, s)
	return s
}

func (s *server) setup(more keys) sourcetest.Setup {
	config := keys{"server": s.name}
	for key, value := range more {
		config[key] = value
	}
	return sourcetest.Setup{Type: fakeType, Keys: config, Paths: []string{"#"}}
}

func (s *server) change(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
	select {
	case s.news <- struct{}{}:
	default:
	}
}

func (s *server) put(messages ...source.Message) {
	s.change(func() { s.queue = append(s.queue, messages...) })
}

func (s *server) publish(name string, data ...string) {
	var messages []source.Message
	for _, d := range data {
		messages = append(messages, source.Message{Topic: name, Data: []byte(d)})
	}
	s.put(messages...)
}

func (s *server) counts() (committed, connects int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.committed, s.connects
}

func numbered(from, to int) (rows []string) {
	for n := from; n < to; n++ {
		rows = append(rows, fmt.Sprintf(`{"n":%d}`, n))
	}
	return rows
}

type client struct {
	*server
	host   *source.Host
	config fakeConfig
}

type conn struct {
	*server
	position *source.Position[int]
	buffer   []byte
}

var errDown = errors.New("the server is down")

func (c *client) Connect(ctx context.Context, _ []string) (source.Conn, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.down {
		return nil, errDown
	}
	if c.busy {
		return nil, errors.New("two clients at once")
	}
	position, at, err := source.OpenPosition(ctx, c.host, source.Positioning[int]{StateDir: c.config.StateDir, About: fmt.Sprint("variant ", c.config.Variant)})
	if err != nil {
		return nil, err
	}
	c.busy, c.connects, c.resumedAt = true, c.connects+1, append(c.resumedAt, at)
	return &conn{server: c.server, position: position, buffer: make([]byte, 0, 1<<16)}, nil
}

func (c *conn) Read(ctx context.Context, batch *source.Batch) error {
	for {
		c.mu.Lock()
		down := c.down
		c.buffer = c.buffer[:0] // so that a message which the loop failed to copy is spoilt
		for i := c.committed; i < len(c.queue) && !batch.Full() && !down; i++ {
			m, start := c.queue[i], len(c.buffer)
			c.buffer = append(c.buffer, m.Data...)
			m.Data = c.buffer[start:]
			batch.Add(m)
		}
		c.mu.Unlock()
		if down {
			return errDown
		} else if batch.Len() > 0 {
			return nil
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-c.news:
		}
	}
}

func (c *conn) Commit(_ context.Context, n int) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.committed += n
	return c.position.Save(c.committed)
}

func (c *conn) Close() error {
	c.change(func() { c.busy = false })
	return c.position.Close()
}
