package api

import (
	"encoding/json"
	"errors"
	"net/http"
	"strings"

	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/host/internal/reply"
)

const usualRows, mostRows = 1000, 10_000

type rowsPage struct {
	Rows []json.RawMessage `json:"rows"`
	Next string            `json:"next,omitempty"`
	Note string            `json:"note,omitempty"`
}

func getRows(w http.ResponseWriter, r request) error {
	binding, err := r.node()
	if err != nil {
		return err
	}
	wanted := engine.RowsRequest{After: r.URL.Query().Get("after")}
	wanted.Limit, err = reply.Number(r.Request, "limit", usualRows, mostRows)
	if err != nil {
		return err
	}
	if key := r.URL.Query().Get("key"); key != "" {
		decoder := json.NewDecoder(strings.NewReader(key))
		decoder.UseNumber() // an id beyond 2^53 stays exact
		if decoder.Decode(&wanted.Key) != nil {
			return errors.New(`key must be a JSON object, such as {"device":"press"}`)
		}
	}
	page, err := wanted.Fill(binding.Job.Rows)
	answer := rowsPage{Rows: append([]json.RawMessage{}, page.Rows...), Next: page.Next}
	if errors.Is(err, engine.ErrNoRows) {
		answer.Note = err.Error()
	} else if err != nil {
		return err
	}
	return reply.JSON(w, answer)
}
