package registry

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/weirsql/weir/ekuiper/internal/answer"
	"github.com/weirsql/weir/ekuiper/internal/catalog"
	"github.com/weirsql/weir/ekuiper/internal/props"
	"github.com/weirsql/weir/ekuiper/internal/schedule"
	"github.com/weirsql/weir/ekuiper/internal/status"
	"github.com/weirsql/weir/ekuiper/internal/translate"
	"github.com/weirsql/weir/engine/declaration"
	"github.com/weirsql/weir/host"
)

// State is a rule's, in eKuiper's words.
type State string

// The states. No rule is seen while it starts or stops.
const (
	Running State = "running"
	Stopped State = "stopped"
	Waiting State = "stopped: waiting for next schedule."
	Failed  State = "stopped by error"
)

// Rule is a rule at one moment. It does not change once the registry has it.
type Rule struct {
	catalog.Rule
	// Text is its JSON, as it was sent but for tags and triggered.
	Text string
	// Sources names the streams and tables that it reads.
	Sources  []string
	Schedule schedule.Schedule
	// Plan is nil until the rule has been translated, and Figures until it has run.
	Plan    *translate.Translation
	Figures *status.Figures

	State State
	// Message says why it has stopped.
	Message          string
	Started, Stopped time.Time

	record record
	// seen is the definition of its chain when that was last written or read.
	seen        []byte
	connections []string
	// A rule test is listed nowhere, and may have mocks.
	isTest bool
	mocks  map[string]translate.Mock
}

// record is what is stored of a rule.
type record struct {
	// Text is empty for a rule that is temporary or being deleted, whose chain the next start removes.
	Text string `json:"text,omitempty"`
	// Pending is set while the chains are being changed to match.
	Pending bool `json:"pending,omitempty"`
	// Runs says whether its chain was left enabled, and Digest what else that held.
	Runs   bool   `json:"runs,omitempty"`
	Digest string `json:"digest,omitempty"`
	// Shared has the ids of the chains that read its shared streams.
	Shared []string `json:"shared,omitempty"`
	// Offsets has the values that reset_state has given, by the name of their stream.
	Offsets map[string]catalog.Props `json:"offsets,omitempty"`
}

func (r *Rule) clone() *Rule {
	next := *r
	return &next
}

// ChainID returns the id of the rule's chain.
func (r *Rule) ChainID() string { return translate.ChainID(r.ID) }

// IsTriggered reports whether the rule is to run, whenever its schedule lets it.
func (r *Rule) IsTriggered() bool { return r.Triggered == nil || *r.Triggered }

// HasTags reports whether the rule has all of them.
func (r *Rule) HasTags(tags []string) bool {
	return !slices.ContainsFunc(tags, func(tag string) bool { return !slices.Contains(r.Tags, tag) })
}

func (r *Rule) setTriggered(triggered bool) {
	r.Triggered = &triggered
	r.setMember("triggered", triggered)
}

func (r *Rule) setMember(name string, value any) {
	members := map[string]json.RawMessage{}
	_ = json.Unmarshal([]byte(r.Text), &members) // it has been parsed before
	members[name], _ = json.Marshal(value)
	text, _ := json.Marshal(members)
	r.Text = string(text)
}

// enter notes when the rule starts and stops.
func (r *Rule) enter(state State, message string, now time.Time) {
	switch {
	case state == Running && r.State != Running:
		r.Started = now
	case state != Running && r.State == Running, state == Failed:
		r.Stopped = now
	}
	r.State, r.Message = state, message
}

// reword gives the folder's refusal of the rule's chains in the rule's own terms. The error may be nil.
func (r *Rule) reword(err error) error {
	if err == nil || r.Plan == nil || errors.Is(err, host.ErrStorage) {
		return err
	}
	return answer.Errorf(answer.Execution, "%s", r.Plan.Reword(err.Error()))
}

// ErrGraph refuses a rule that is drawn as a graph.
var ErrGraph = errors.New("graph rules are not supported: write the rule in SQL, or draw it as a chain of Weir's nodes in the console")

// parse reads a rule's JSON, and checks what needs no catalog. id is empty if only the JSON gives it.
func parse(id, text string) (*Rule, error) {
	r := &Rule{Rule: catalog.Rule{ID: id}, Text: text, State: Stopped}
	if err := json.Unmarshal([]byte(text), &r.Rule); err != nil {
		return nil, fmt.Errorf("Parse rule error : %w.", err) // eKuiper quotes the rule, with its passwords
	}
	for _, action := range r.Actions {
		for _, properties := range action {
			HideSecrets(properties)
		}
	}
	hasGraph := len(r.Graph) > 0 && string(r.Graph) != "null"
	switch idErr := answer.CheckID(r.ID); {
	case r.ID == "":
		return nil, errors.New("Missing rule id.")
	case id != "" && id != r.ID:
		return nil, errors.New("RuleId is not consistent with rule id.")
	case idErr != nil:
		return nil, idErr
	case r.SQL != "" && hasGraph:
		return nil, fmt.Errorf("Rule %s has both sql and graph.", r.ID)
	case hasGraph:
		return nil, ErrGraph
	case r.SQL == "":
		return nil, fmt.Errorf("Rule %s has neither sql nor graph.", r.ID)
	}
	if _, err := declaration.Sources(r.SQL); err != nil {
		return nil, fmt.Errorf("Parse SQL %.200s error: %w.", r.SQL, err)
	}
	if len(r.Actions) == 0 {
		return nil, errors.New("Missing rule actions.")
	}
	if err := checkOptions(r.Options); err != nil {
		return nil, fmt.Errorf("Rule %s has invalid options: %w.", r.ID, err)
	}
	return r, nil
}

func checkOptions(options catalog.Props) error {
	p := props.New(options)
	switch {
	case p.Int("concurrency", 0) < 0:
		return errors.New("invalidConcurrency:concurrency must be greater than 0")
	case p.Int("bufferLength", 0) < 0:
		return errors.New("invalidBufferLength:bufferLength must be greater than 0")
	}
	_, err := schedule.Parse(options, time.UTC)
	return err
}
