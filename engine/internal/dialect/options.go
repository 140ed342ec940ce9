package dialect

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/weirsql/weir/engine/internal/syntax"
)

// ruleOptions are those options of an eKuiper rule that affect its results.
type ruleOptions struct {
	// isEventTime is also set by our own TIMESTAMP.
	isEventTime, sendNilField, sendMetaToSink, sendsSlidingTwice bool
	lateTolerance                                                time.Duration
	// keepsWholeNumbers is useInt64ForWholeNumber, for every source.
	keepsWholeNumbers bool
	marksFloats       bool
	ruleID            string
}

// readOptions takes eKuiper's options out of WITH, and leaves ours.
func (r *rule) readOptions() {
	r.lateTolerance = time.Second
	r.Options = slices.DeleteFunc(r.Options, func(option syntax.Option) bool {
		switch option.Name {
		case "ISEVENTTIME":
			r.isEventTime = isOn(option)
		case "SENDNILFIELD":
			r.sendNilField = isOn(option)
		case "SENDMETATOSINK":
			r.sendMetaToSink = isOn(option)
		case "ENABLESENDSLIDINGWINDOWTWICE":
			r.sendsSlidingTwice = isOn(option)
		case "USEINT64FORWHOLENUMBER":
			r.keepsWholeNumbers = isOn(option)
		case "MARKFLOATS":
			r.marksFloats = isOn(option)
		case "RULEID":
			r.ruleID = option.Value
		case "LATETOLERANCE":
			r.lateTolerance = durationOf(option)
		default:
			return false
		}
		return true
	})
	r.isEventTime = r.isEventTime || r.hasOption("TIMESTAMP")
}

func (r *rule) hasOption(name string) bool {
	return slices.ContainsFunc(r.Options, func(option syntax.Option) bool { return option.Name == name })
}

func isOn(option syntax.Option) bool {
	on, err := strconv.ParseBool(strings.ToLower(option.Value))
	if err != nil {
		syntax.Refuse(option.ValueAt, "this option must be 'true' or 'false'")
	}
	return on
}

// durationOf reads a duration, in which a bare number counts milliseconds.
func durationOf(option syntax.Option) time.Duration {
	if _, err := strconv.ParseUint(option.Value, 10, 64); err == nil {
		return syntax.ParseDuration(option.Value+"ms", option.ValueAt)
	}
	return syntax.ParseDuration(option.Value, option.ValueAt)
}
