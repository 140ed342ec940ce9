package server

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/rulego/rulego"
	"github.com/rulego/rulego/api/types"
	"github.com/rulego/rulego/builtin/processor"
	"github.com/rulego/rulego/endpoint"

	"github.com/weirsql/weir/host"
	"github.com/weirsql/weir/host/internal/reply"
)

// rules answers RuleGo-Server's routes for chains, in its shapes.
type rules struct {
	folder *host.Folder
}

func (s *rules) routes() map[string]reply.Handler {
	return map[string]reply.Handler{
		"GET /api/v1/rules":                           s.list,
		"GET /api/v1/rules/{id}":                      s.get,
		"POST /api/v1/rules/{id}":                     s.save,
		"DELETE /api/v1/rules/{id}":                   s.remove,
		"GET /api/v1/rules/{id}/latest":               s.latest,
		"POST /api/v1/rules/{id}/operate/{operation}": s.operate,
		"POST /api/v1/rules/{id}/base":                s.saveBase,
		"POST /api/v1/rules/{id}/config/{key}":        s.saveConfiguration,
		"POST /api/v1/rules/{id}/execute/{msgType}":   s.execute,
		"POST /api/v1/rules/{id}/notify/{msgType}":    s.notify,
		"GET /api/v1/components":                      listComponents,
	}
}

// shown is a chain as it is sent to a client.
type shown struct {
	types.RuleChainBaseInfo
	definition json.RawMessage
}

// show masks the secrets, and gives a chain that is named for its file that id.
func show(entry host.Entry) (shown, error) {
	var chain struct {
		RuleChain types.RuleChainBaseInfo `json:"ruleChain"`
	}
	masked, err := host.Mask(entry.Definition)
	if err != nil || json.Unmarshal(masked, &chain) != nil {
		return shown{}, &reply.Refusal{Status: http.StatusConflict, Err: cmp.Or(entry.Err, errors.New("the chain's file cannot be read"))}
	}
	if chain.RuleChain.ID != entry.ID {
		chain.RuleChain.ID, masked = entry.ID, host.WithID(masked, entry.ID)
	}
	return shown{chain.RuleChain, masked}, nil
}

// latestFirst leaves out the files that cannot be read.
func (s *rules) latestFirst() (chains []shown) {
	entries := s.folder.List()
	slices.SortStableFunc(entries, func(a, b host.Entry) int { return b.Changed.Compare(a.Changed) })
	for _, entry := range entries {
		if chain, err := show(entry); err == nil {
			chains = append(chains, chain)
		}
	}
	return chains
}

func (c shown) isAskedFor(r *http.Request) bool {
	query := r.URL.Query()
	fits := func(name string, value bool) bool {
		wanted, err := strconv.ParseBool(query.Get(name))
		return err != nil || wanted == value
	}
	keywords, category := strings.TrimSpace(query.Get("keywords")), strings.TrimSpace(query.Get("category"))
	return fits("root", c.Root) && fits("disabled", c.Disabled) && (category == "" || c.AdditionalInfo["category"] == category) &&
		(strings.Contains(c.ID, keywords) || strings.Contains(c.Name, keywords))
}

func (s *rules) list(w http.ResponseWriter, r *http.Request) error {
	const usualSize = 20
	page, badPage := reply.Number(r, "page", 1, math.MaxInt16)
	size, badSize := reply.Number(r, "size", usualSize, math.MaxUint16)
	if err := errors.Join(badPage, badSize); err != nil {
		return err
	}
	items := []json.RawMessage{}
	for _, chain := range s.latestFirst() {
		if chain.isAskedFor(r) {
			items = append(items, chain.definition)
		}
	}
	total := len(items)
	if page > 0 {
		items = items[min((page-1)*size, total):min(page*size, total)]
	}
	return reply.JSON(w, map[string]any{"total": total, "page": page, "size": size, "items": items})
}

func (s *rules) get(w http.ResponseWriter, r *http.Request) error {
	entry, err := s.folder.Get(r.PathValue("id"))
	if err != nil {
		return err
	}
	chain, err := show(entry)
	if err != nil {
		return err
	}
	return reply.JSON(w, chain.definition)
}

func (s *rules) latest(w http.ResponseWriter, _ *http.Request) error {
	chains := s.latestFirst()
	if len(chains) == 0 {
		return host.ErrNoChain
	}
	return reply.JSON(w, chains[0].definition)
}

func (s *rules) save(w http.ResponseWriter, r *http.Request) error {
	definition, err := reply.Body(w, r, host.MaxChainBytes)
	if err != nil {
		return err
	}
	return s.folder.Save(r.PathValue("id"), definition)
}

func (s *rules) remove(w http.ResponseWriter, r *http.Request) error {
	if err := s.folder.Delete(r.PathValue("id")); err != nil {
		return err
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}

func (s *rules) operate(_ http.ResponseWriter, r *http.Request) error {
	operation := r.PathValue("operation")
	if operation != "start" && operation != "stop" {
		return fmt.Errorf("the operation is start or stop, not %.40q", operation)
	}
	return s.folder.Change(r.PathValue("id"), func(chain *types.RuleChain) error {
		chain.RuleChain.Disabled = operation == "stop"
		return nil
	})
}

func readJSON(w http.ResponseWriter, r *http.Request, into any) error {
	body, err := reply.Body(w, r, host.MaxChainBytes)
	if err != nil {
		return err
	}
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.UseNumber()
	return decoder.Decode(into)
}

func (s *rules) saveBase(w http.ResponseWriter, r *http.Request) error {
	var given types.RuleChainBaseInfo
	if err := readJSON(w, r, &given); err != nil {
		return err
	}
	id := r.PathValue("id")
	err := s.folder.Change(id, func(chain *types.RuleChain) error {
		base := &chain.RuleChain
		base.Name, base.Root, base.DebugMode, base.AdditionalInfo = given.Name, given.Root, given.DebugMode, given.AdditionalInfo
		configure(chain, given.Configuration)
		return nil
	})
	if !errors.Is(err, host.ErrNoChain) {
		return err
	}
	// An editor makes a chain so, before it has any nodes, and until then it cannot run.
	given.Disabled = true
	definition, _ := json.Marshal(types.RuleChain{RuleChain: given}) // what came from JSON goes back
	return s.folder.Save(id, definition)
}

func (s *rules) saveConfiguration(w http.ResponseWriter, r *http.Request) error {
	var value any
	if err := readJSON(w, r, &value); err != nil {
		return err
	}
	return s.folder.Change(r.PathValue("id"), func(chain *types.RuleChain) error {
		configure(chain, types.Configuration{r.PathValue("key"): value})
		return nil
	})
}

func configure(chain *types.RuleChain, settings types.Configuration) {
	if chain.RuleChain.Configuration == nil {
		chain.RuleChain.Configuration = types.Configuration{}
	}
	maps.Copy(chain.RuleChain.Configuration, settings)
}

func listComponents(w http.ResponseWriter, _ *http.Request) error {
	processors := map[string]any{"inProcessors": processor.InBuiltins.Names(), "outProcessors": processor.OutBuiltins.Names()}
	return reply.JSON(w, map[string]any{
		"nodes":     rulego.Registry.GetComponentForms().Values(),
		"endpoints": endpoint.Registry.GetComponentForms().Values(),
		"builtins":  map[string]any{"endpoints": processors},
	})
}
