package inbox

import (
	"context"
	"slices"
	"strconv"

	"github.com/weirsql/weir/internal/hub"
	"github.com/weirsql/weir/internal/stream"
	"github.com/weirsql/weir/sources/internal/source"
)

// pageIDs is how many IDs of taken messages one of the position's notes holds. The last full one is kept, and the one that is filling. Tests lower it.
var pageIDs = 8 << 10

// mostDoubts bounds the messages that were under way at a crash or a stop, and have not come again.
const mostDoubts = 1024

// receipts make a message that has an ID count once, however often its sender repeats it. They hold no message's data.
//
// One that the chain is known to have taken is skipped. One that it may have taken, because a crash or a stop came
// while it was under way, is a doubt: it gets the position that it had before, so that each node can tell for itself.
// A node takes an offset to mean that it has had all before it in the lane, and senders repeat in any order.
// So each message under way has a lane to itself, and keeps it for as long as it is a doubt.
type receipts struct {
	host     *source.Host
	position *source.Position[ledger]
	ledger
	taken map[hub.ID]struct{}
	// batches counts those of this connection that had an ID, and underWay has the IDs that the last one sends.
	batches  uint64
	underWay []sentID
}

// ledger is what the receipts store, beside the notes.
type ledger struct {
	// Connection numbers the latest that has sent a message with an ID. It is the major part of its offsets.
	Connection uint64 `json:"connection"`
	// Page numbers the note that is filling.
	Page int `json:"page"`
	// Doubts are the oldest first.
	Doubts []doubt `json:"doubts,omitempty"`
}

type doubt struct {
	ID     []byte    `json:"id"`
	Lane   int       `json:"lane"`
	Offset [2]uint64 `json:"offset"`
}

// sentID is the ID of the message at an index of a batch.
type sentID struct {
	id    hub.ID
	index int
}

func openReceipts(ctx context.Context, host *source.Host) (_ *receipts, err error) {
	r := &receipts{host: host}
	r.position, r.ledger, err = source.OpenPosition(ctx, host, source.Positioning[ledger]{About: "the messages that have an ID"})
	if err != nil {
		return nil, err
	}
	r.Connection++
	r.Doubts = r.Doubts[max(len(r.Doubts)-mostDoubts, 0):]
	r.readNotes()
	return r, nil
}

func (r *receipts) readNotes() {
	r.taken = map[hub.ID]struct{}{}
	for _, note := range r.position.Notes() {
		for id := range slices.Chunk(note, len(hub.ID{})) {
			r.taken[hub.ID(id)] = struct{}{}
		}
	}
}

// add saves the messages that have an ID as doubts, and then adds all to the batch. After an error it has added none.
func (r *receipts) add(batch *source.Batch, waiting []*hub.Message) error {
	r.batches++
	doubts, isBusy := map[hub.ID]doubt{}, map[int]bool{}
	for _, d := range r.Doubts {
		doubts[hub.ID(d.ID)], isBusy[d.Lane] = d, true
	}
	messages, isSent, lane := make([]source.Message, len(waiting)), map[hub.ID]bool{}, 0
	for i, m := range waiting {
		messages[i] = messageOf(m)
		if m.ID == (hub.ID{}) {
			continue
		}
		if _, isTaken := r.taken[m.ID]; isTaken || isSent[m.ID] {
			messages[i].Skipped = true
			continue
		}
		d, isDoubt := doubts[m.ID]
		if !isDoubt {
			for isBusy[lane] {
				lane++
			}
			d = doubt{ID: slices.Clone(m.ID[:]), Lane: lane, Offset: [2]uint64{r.Connection, r.batches}}
			r.Doubts, isBusy[lane] = append(r.Doubts, d), true
		}
		messages[i].Position = r.position.At(strconv.Itoa(d.Lane), stream.Offset{Major: d.Offset[0], Minor: d.Offset[1]})
		r.underWay, isSent[m.ID] = append(r.underWay, sentID{m.ID, batch.Len() + i}), true
	}
	// A power cut must not take back the connection's number. Its offsets would be used again, and the nodes would pass over new messages.
	save := r.position.Save
	if r.batches == 1 || r.host.Syncs() {
		save = r.position.Announce
	}
	if err := save(r.ledger); err != nil {
		return err
	}
	for _, m := range messages {
		batch.Add(m)
	}
	return nil
}

// commit notes that the chain has taken the first n messages of the batch.
func (r *receipts) commit(n int) error {
	if len(r.underWay) == 0 {
		return nil
	}
	for _, sent := range r.underWay {
		if sent.index < n {
			r.noteTaken(sent.id)
		}
	}
	r.underWay = r.underWay[:0]
	r.Doubts = slices.DeleteFunc(r.Doubts, func(d doubt) bool {
		_, isTaken := r.taken[hub.ID(d.ID)]
		return isTaken
	})
	return r.position.Save(r.ledger)
}

func (r *receipts) noteTaken(id hub.ID) {
	r.taken[id] = struct{}{}
	note := r.position.AddToNote(strconv.Itoa(r.Page), id[:])
	if len(note) >= pageIDs*len(id) {
		r.position.RemoveNote(strconv.Itoa(r.Page - 1))
		r.Page++
		r.readNotes()
	}
}
