package stream

import (
	"errors"
	"flag"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/stream/journal"
)

var addFixtures = flag.Bool("add-fixtures", false, "write the fixtures that do not exist yet")

func fullMessage() *Message {
	return &Message{
		Type: "a", Topic: "b", DataType: "TEXT", Data: []byte("c"), Metadata: map[string]string{"k": "v", "empty": "", "": "x"},
		ID: ResultID{"d", 1}, Outlet: Rejected, Cause: errors.New("e"), Rows: 2, Callers: []Address{{"f", "g"}, {}},
	}
}

var fullPosition = Position{Origin: 1 << 63, Offset: Offset{1<<64 - 1, 7}, Part: 3, Partition: 4, Rewinds: true, Recalled: true}

// stored returns a fixture, which is written first if it is missing.
func stored(t *testing.T, name string, content []byte) []byte {
	t.Helper()
	path := "testdata/" + name
	if _, err := os.Stat(path); err != nil && *addFixtures {
		require.NoError(t, os.WriteFile(path, content, 0o600))
	}
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return content
}

func TestEveryFieldOfARecordIsKept(t *testing.T) {
	want := &record{
		kind: kindBatch, time: -1, number: 2, sequence: 3, sum: 4, count: 5, epoch: "a", reason: "b", cause: "c", flushed: true, ofResults: true,
		limits: engine.Limits{MaxKeys: 6, MaxStateBytes: 1 << 40, JoinMaxKeys: 8, JoinMaxRows: 9}, data: []byte("d"), lookups: []byte("e"), done: 2,
		origin: 10, keep: 11, points: true, mustLog: true, hasSource: true, source: engine.SourceState{CatchingUp: true, Waiting: []uint64{1 << 63, 0}, Away: true}, callers: []Address{{"f", "g"}},
		inputs: []Input{
			{Message: fullMessage(), Position: fullPosition, Stream: "h", Refusal: &engine.Rejection{Reason: "i", Err: errors.New("j")}},
			{Message: new(Message)},
			{Message: new(Message), Position: Position{Origin: 1, Offset: Offset{Minor: 1}}},
		},
	}
	content := want.AppendTo(nil)
	for _, content := range [][]byte{content, stored(t, "record2.bin", content)} {
		got, err := decodeRecord(content)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
}

func TestEveryFieldOfALetterIsKept(t *testing.T) {
	want := &Letter{
		Message: *fullMessage(), To: Address{"a", "b"}, From: "c", Relation: "d", Siblings: []string{"e", ""}, MessageID: "f", Timestamp: 1,
		Outputs: []NodeOutput{{"g", *fullMessage()}}, HeldAt: time.Unix(2, 3), Error: "h",
	}
	want.Position = fullPosition
	want.Position.Run = 5
	content := want.encode(nil)
	for _, content := range [][]byte{content, stored(t, "letter2.bin", content)} {
		got, err := decodeLetter(content)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
}

func TestALiveTableIsKept(t *testing.T) {
	keyed := &LiveTable{Key: []string{"a", ""}, HasKey: true, HasFixedColumns: true}
	wantRecord := &record{kind: kindBegin, origin: 1, liveTable: keyed, inputs: []Input{
		{Message: &Message{ChangesOf: &LiveTable{OnlyGrows: true}}}, {Message: &Message{ChangesOf: new(LiveTable)}}, {Message: new(Message)},
	}}
	content := wantRecord.AppendTo(nil)
	for _, content := range [][]byte{content, stored(t, "record2-live.bin", content)} {
		got, err := decodeRecord(content)
		require.NoError(t, err)
		assert.Equal(t, wantRecord, got)
	}

	wantLetter := &Letter{Message: Message{Data: []byte("b"), ChangesOf: keyed}, HeldAt: time.Unix(2, 3)}
	content = wantLetter.encode(nil)
	for _, content := range [][]byte{content, stored(t, "letter2-live.bin", content)} {
		got, err := decodeLetter(content)
		require.NoError(t, err)
		assert.Equal(t, wantLetter, got)
	}
}

func TestARecordOfFormat1IsRead(t *testing.T) {
	got, err := decodeRecord(stored(t, "record1.bin", nil))
	require.NoError(t, err)
	assert.Equal(t, engine.Limits{MaxKeys: 6, MaxStateBytes: 1 << 40, JoinMaxKeys: 8, JoinMaxRows: 9}, got.limits)
	assert.Equal(t, []any{kindQueued, "{}", 5, "g", "h"}, []any{got.kind, string(got.message().Data), got.message().Rows, got.message().Metadata[KeyReason], got.message().Cause.Error()})
}

func TestWhatALaterReleaseAddsIsNotPassedOver(t *testing.T) {
	for _, content := range [][]byte{{byte(lastKind + 1)}, append((&record{kind: kindAdvance, time: 1}).AppendTo(nil), 99, 1, 'x')} {
		_, err := decodeRecord(content)
		assert.ErrorIs(t, err, journal.ErrNewer)
	}
}

// FuzzRecord holds that any content is refused, or gives a record that can be stored and read again.
func FuzzRecord(f *testing.F) {
	f.Add(messageRecord(kindKept, fullMessage(), nil).AppendTo(nil))
	f.Fuzz(func(t *testing.T, content []byte) {
		r, err := decodeRecord(content)
		if err != nil {
			require.NotEqual(t, errors.Is(err, journal.ErrNewer), errors.Is(err, journal.ErrDamaged), "a refusal has one of the two causes: %v", err)
			return
		}
		again, err := decodeRecord(r.AppendTo(nil))
		require.NoError(t, err)
		require.Equal(t, r.kind, again.kind)
		if r.kind != kindPush { // which is only ever read, and gains an input as it is
			require.Len(t, again.inputs, len(r.inputs))
		}
	})
}
