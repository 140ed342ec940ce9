package api

import (
	"errors"
	"math"
	"net/http"
	"time"

	"github.com/weirsql/weir/host/internal/reply"
	"github.com/weirsql/weir/internal/rulehost"
	"github.com/weirsql/weir/internal/secret"
	"github.com/weirsql/weir/internal/stream"
)

const (
	usualLetters, mostLetters = 100, 1000
	// mostLetterBytes ends a page early.
	mostLetterBytes = 1 << 20
)

type deadLetter struct {
	Node     string            `json:"node"`
	Sink     string            `json:"sink"`
	Since    time.Time         `json:"since"`
	Error    string            `json:"error"`
	Metadata map[string]string `json:"metadata"`
	Data     any               `json:"data"`
}

type count struct {
	Count int `json:"count"`
}

// chosenNodes returns the SQL node that the query names, or else all of the chain's.
func (r request) chosenNodes() ([]*rulehost.Binding, error) {
	running, err := r.running()
	if err != nil {
		return nil, err
	}
	if id := r.URL.Query().Get("node"); id != "" {
		binding, err := bindingOf(running, id)
		return []*rulehost.Binding{binding}, err
	}
	return rulehost.BindingsIn(rulehost.RootOf(running)), nil
}

func listDeadLetters(w http.ResponseWriter, r request) error {
	bindings, noNodes := r.chosenNodes()
	if noNodes != nil {
		return noNodes
	}
	offset, badOffset := reply.Number(r.Request, "offset", 0, math.MaxInt32)
	limit, badLimit := reply.Number(r.Request, "limit", usualLetters, mostLetters)
	if err := errors.Join(badOffset, badLimit); err != nil {
		return err
	}
	page := struct {
		Total   int          `json:"total"`
		Letters []deadLetter `json:"letters"`
	}{Letters: []deadLetter{}}
	size := 0
	for _, binding := range bindings {
		err := binding.Job.Backlogs.DeadLetters(func(l *stream.Letter) {
			page.Total++
			if page.Total > offset && len(page.Letters) < limit && size < mostLetterBytes {
				page.Letters, size = append(page.Letters, describeLetter(binding.ID, l)), size+len(l.Data)
			}
		})
		if err != nil {
			return &reply.Refusal{Status: http.StatusInternalServerError, Err: err}
		}
	}
	return reply.JSON(w, page)
}

func describeLetter(nodeID string, l *stream.Letter) deadLetter {
	metadata := map[string]string{}
	for key, value := range l.AllMetadata() {
		metadata[key] = secret.HideSetting(key, value)
	}
	return deadLetter{nodeID, l.To.String(), l.HeldAt, secret.Hide(l.Error), metadata, reply.Data([]byte(secret.Hide(string(l.Data))))}
}

func resendDeadLetters(w http.ResponseWriter, r request) error {
	bindings, err := r.chosenNodes()
	if err != nil {
		return err
	}
	var resent count
	for _, binding := range bindings {
		resent.Count += binding.Job.Backlogs.ResendDeadLetters()
	}
	return reply.JSON(w, resent)
}

func dropDeadLetters(w http.ResponseWriter, r request) error {
	bindings, err := r.chosenNodes()
	if err != nil {
		return err
	}
	var dropped count
	for _, binding := range bindings {
		n, err := binding.Job.Backlogs.DropDeadLetters()
		if err != nil {
			return &reply.Refusal{Status: http.StatusInternalServerError, Err: err}
		}
		dropped.Count += n
	}
	return reply.JSON(w, dropped)
}
