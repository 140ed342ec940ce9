package bench

import (
	"bytes"
	"strconv"
	"testing"
	"unsafe"
)

// The loops by hand know the readings' form: flat, compact, and with no escapes. Unlike an engine, they validate nothing.

// handRow holds the text of a reading's fields.
type handRow struct{ device, status, ts, temperature, humidity []byte }

func (r *handRow) read(row []byte) {
	for row = row[1:]; len(row) > 0; {
		end := 1 + bytes.IndexByte(row[1:], '"')
		name, rest := row[1:end], row[end+2:]
		end = 1
		for rest[end] != ',' && rest[end] != '}' {
			end++
		}
		row = rest[end+1:]
		switch string(name) {
		case "deviceId":
			r.device = rest[:end]
		case "status":
			r.status = rest[:end]
		case "ts":
			r.ts = rest[:end]
		case "temperature":
			r.temperature = rest[:end]
		case "humidity":
			r.humidity = rest[:end]
		}
	}
}

func view(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

func float(text []byte) float64 {
	f, _ := strconv.ParseFloat(view(text), 64)
	return f
}

func (r *handRow) millis() int64 {
	n, _ := strconv.ParseInt(view(r.ts), 10, 64)
	return n
}

// handWriter builds one result at a time.
type handWriter struct {
	sink func([]byte)
	json []byte
}

func (w *handWriter) begin(device []byte) *handWriter {
	w.json = append(append(w.json[:0], `{"deviceId":`...), device...)
	return w
}

func (w *handWriter) text(json string) *handWriter {
	w.json = append(w.json, json...)
	return w
}

func (w *handWriter) number(name string, f float64) *handWriter {
	w.json = strconv.AppendFloat(append(w.json, name...), f, 'f', -1, 64)
	return w
}

func (w *handWriter) end() { w.sink(w.text("}").json) }

type handPeer struct {
	row  handRow
	take func(*handRow)
}

func byHand(loop func(*handWriter) func(*handRow)) starter {
	return func(_ testing.TB, _ string, sink func([]byte)) peer {
		return &handPeer{take: loop(&handWriter{sink: sink})}
	}
}

func (h *handPeer) push(row []byte) {
	h.row.read(row)
	h.take(&h.row)
}

func (*handPeer) await(int) {}
func (*handPeer) stop()     {}
