package mount

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir/host"
)

// What the server adds to the additionalInfo of a chain that it stores.
const (
	updateTimeKey    = "updateTime"
	updateTimeLayout = "2006/01/02 15:04:05"
	// messageKey has the error of a deployment. It stays through later saves that send it back.
	messageKey = "message"
)

// chains are those of one user, for one request.
type chains struct {
	user user
	// secrets are those of the chains that the request has read.
	secrets []string
}

func (c *chains) Pool() types.RuleEnginePool { return c.user.pool }

func (c *chains) List() (entries []host.Entry) {
	var page struct{ Items []json.RawMessage }
	_ = json.Unmarshal(c.user.call(http.MethodGet, "?page=0", nil).body.Bytes(), &page) // the server has just answered this route
	for _, definition := range page.Items {
		entries = append(entries, c.entryOf("", definition))
	}
	slices.SortFunc(entries, func(a, b host.Entry) int { return strings.Compare(a.ID, b.ID) })
	return entries
}

func (c *chains) Get(id string) (host.Entry, error) {
	// The server refuses such an id, and a slash would lead to another of its routes.
	if strings.ContainsAny(id, `/\.`) {
		return host.Entry{}, host.ErrNoChain
	}
	got := c.user.call(http.MethodGet, "/"+url.PathEscape(id), nil)
	if got.code() == http.StatusNotFound {
		return host.Entry{}, host.ErrNoChain
	}
	if err := got.refusal(); err != nil {
		return host.Entry{}, err
	}
	return c.entryOf(id, got.body.Bytes()), nil
}

// entryOf takes the id from the definition if none is given.
func (c *chains) entryOf(id string, definition []byte) host.Entry {
	var stored types.RuleChain
	err := json.Unmarshal(definition, &stored)
	entry := host.Entry{ID: cmp.Or(id, stored.RuleChain.ID), Definition: definition, Err: err}
	c.secrets = append(c.secrets, host.Secrets(definition)...)
	if err != nil {
		return entry
	}
	entry.Changed, _ = time.ParseInLocation(updateTimeLayout, infoOf(&stored, updateTimeKey), time.Local) // a file that was put there by hand has none
	message := infoOf(&stored, messageKey)

	running, isRunning := c.user.pool.Get(entry.ID)
	if !isRunning {
		if !stored.RuleChain.Disabled {
			entry.Err = errors.New(cmp.Or(message, "the server has not loaded it; its log says why"))
		}
		return entry
	}
	if message == "" {
		return entry
	}
	// The server stores a chain that it could not deploy, and the former one runs on.
	former := running.Definition()
	if infoOf(&former, messageKey) != message || infoOf(&former, updateTimeKey) != infoOf(&stored, updateTimeKey) {
		entry.Err = errors.New(message)
		c.secrets = append(c.secrets, host.Secrets(running.DSL())...)
	}
	return entry
}

func infoOf(chain *types.RuleChain, key string) string {
	text, _ := chain.RuleChain.AdditionalInfo[key].(string)
	return text
}

// Change is not atomic: a save that comes between its two calls is lost.
func (c *chains) Change(id string, edit func(*types.RuleChain) error) error {
	entry, err := c.Get(id)
	if err != nil {
		return err
	}
	var chain types.RuleChain
	if err := json.Unmarshal(entry.Definition, &chain); err != nil {
		return err
	}
	if err := edit(&chain); err != nil {
		return err
	}
	delete(chain.RuleChain.AdditionalInfo, messageKey)
	definition, err := json.Marshal(chain)
	if err != nil {
		return err
	}
	return c.user.call(http.MethodPost, "/"+url.PathEscape(id), definition).refusal()
}
