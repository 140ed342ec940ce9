package wsock

import (
	"io"
	"time"
	"unicode/utf8"

	"github.com/gorilla/websocket"

	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/hub"
)

// pingEvery keeps a proxy from taking a quiet connection for a dead one.
const pingEvery = 30 * time.Second

// messageOf completes a message of which data has been read. Of one over the limit, it passes over the rest.
func messageOf(kind int, data []byte, rest io.Reader) (hub.Message, error) {
	if len(data) <= engine.MaxMessageBytes {
		return hub.Message{Data: data, IsBinary: kind == websocket.BinaryMessage}, nil
	}
	skipped, err := io.Copy(io.Discard, rest)
	return hub.Message{Oversize: int64(len(data)) + skipped}, err
}

// write sends each payload as text if it can be, since a peer must hang up on text that is not UTF-8.
func write(conn *websocket.Conn, payloads [][]byte) error {
	for _, payload := range payloads {
		kind := websocket.TextMessage
		if !utf8.Valid(payload) {
			kind = websocket.BinaryMessage
		}
		if err := conn.WriteMessage(kind, payload); err != nil {
			return err
		}
	}
	return nil
}

// keepAlive pings until closed is, and then says goodbye and closes the connection.
func keepAlive(conn *websocket.Conn, closed <-chan struct{}) {
	defer conn.Close()
	ticker := time.NewTicker(pingEvery)
	defer ticker.Stop()
	// The reader hears of a connection that has broken, so errors are of no use here.
	for {
		select {
		case <-ticker.C:
			_ = conn.WriteControl(websocket.PingMessage, nil, time.Now().Add(time.Second))
		case <-closed:
			const patience = 200 * time.Millisecond
			_ = conn.WriteControl(websocket.CloseMessage, websocket.FormatCloseMessage(websocket.CloseGoingAway, ""), time.Now().Add(patience))
			return
		}
	}
}
