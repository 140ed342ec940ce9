package streamdecode

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weirsql/weir/components/streamdecode/internal/formats"
	"github.com/weirsql/weir/components/streamdecode/internal/sparkplug"
	"github.com/weirsql/weir/internal/rulehost"
	"github.com/weirsql/weir/internal/statedir"
	"github.com/weirsql/weir/internal/stream"
)

const sparkplugName = "sparkplug"

// sparkplugFormat is the one format with state. It connects a node instance to the decoder that outlives it.
// For other formats it is nil, which open, save and close accept.
type sparkplugFormat struct {
	*ledger
	decoder *sparkplug.Decoder
	limits  sparkplug.Limits
	// folder is found at the first message, when the whole chain has loaded.
	folder func() stateFolder
	// isInMemory is set once another chain has been found to have the folder.
	isInMemory atomic.Bool
	isClosed   atomic.Bool
}

func newSparkplugFormat(c *config, l *ledger) (*sparkplugFormat, error) {
	switch {
	case c.Interval != "":
		return nil, errors.New("the format sparkplug takes no interval, which would drop births and break the sequence; thin out its rows in SQL")
	case c.Decompress != "":
		return nil, errors.New("the format sparkplug takes no decompress; it opens compressed Sparkplug payloads by itself")
	}
	f := &sparkplugFormat{ledger: l, decoder: new(sparkplug.Decoder), limits: sparkplug.Limits{Keys: c.MaxKeys, Bytes: c.MaxStateBytes}}
	f.folder = sync.OnceValue(func() stateFolder { return claimFolder(l.place, ".sparkplug") })
	if former, ok := rulehost.Predecessor(l.place).(*node); ok && former.stages.sparkplug != nil {
		f.decoder = former.stages.sparkplug.decoder
	}
	return f, nil
}

// open comes before any message is decoded. Its error is a [*stream.NotNowError].
func (f *sparkplugFormat) open() error {
	if f == nil || f.isInMemory.Load() {
		return nil
	}
	folder := f.folder()
	err := f.decoder.Open(statedir.System, folder.path)
	switch {
	case statedir.IsSetAside(err):
		f.warn(err.Error())
		return nil
	case folder.isShared && errors.Is(err, statedir.ErrLocked):
		f.warn("births are kept only in memory: " + err.Error())
		err = f.decoder.Open(statedir.System, "")
		f.isInMemory.Store(true)
	}
	return f.outage("read", err)
}

// forMessage returns the format as it reads one message, whose topic and position it needs.
func (f *sparkplugFormat) forMessage(m stream.Message) formats.Func {
	return func([]byte) (formats.Decoded, error) {
		decoded, err := f.decoder.Decode(&m, f.limits, time.Now())
		if decoded.Unresolved > 0 {
			f.note("unresolved Sparkplug metrics", decoded.Unresolved, decoded.Cause)
		}
		return formats.Decoded{Rows: decoded.Rows}, err
	}
}

// save comes before the answers go on, so that no source acknowledges a birth that a crash would lose. Its error is a [*stream.NotNowError].
func (f *sparkplugFormat) save() error {
	if f == nil {
		return nil
	}
	err := f.decoder.Save()
	if f.isClosed.Load() { // a straggler must not keep the folder locked
		f.decoder.Close()
	}
	return f.outage("saved", err)
}

func (f *sparkplugFormat) outage(verb string, err error) error {
	if err == nil {
		return nil
	}
	err = fmt.Errorf("the Sparkplug births cannot be %s: %w", verb, err)
	f.note("failures of storage", 1, err)
	return &stream.NotNowError{Err: err}
}

func (f *sparkplugFormat) close() {
	if f != nil {
		f.isClosed.Store(true)
		f.decoder.Close()
	}
}
