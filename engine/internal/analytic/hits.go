package analytic

import (
	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/value"
)

// HitFunctions tell of the earlier rows for which a condition has held. Each is true here if it gives the time of the
// latest, and false if it gives their number. A call names one with syntax.EKuiperPrefix, and has three arguments:
// the condition, which may read eval.Env.Hits, the time of the row, and what stands for the time before any hit.
var HitFunctions = map[string]bool{"last_hit_count": false, "last_hit_time": true, "last_agg_hit_count": false, "last_agg_hit_time": true}

func (f *Function) bindHits(call *syntax.Call, givesTime bool, names Names) {
	holds := names.Bind(call.Args[0])
	f.args = names.BindAll(call.Args[1:])
	f.rule = func(in *input, memory, next []byte) (value.Value, []byte) {
		latest, count := nextFold(memory)
		if count == 0 {
			latest = in.args[1]
		}
		in.env.Hits = eval.Hits{Count: count, Latest: latest}
		if holds(in.env).IsTrue() {
			next = appendFold(next, in.args[0], count+1)
		} else {
			next = append(next, memory...)
		}
		in.env.Hits = eval.Hits{}
		if givesTime {
			return latest, next
		}
		return value.Int(count), next
	}
}
