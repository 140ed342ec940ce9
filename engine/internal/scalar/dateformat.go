package scalar

import (
	"time"

	"github.com/rulego/streamsql/functions"

	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/value"
)

func dateFormat(env *eval.Env, pattern *value.Pattern, args []value.Value) value.Value {
	t := goTime(env, args[0])
	mark := env.Arena.Mark()
	env.Arena.Buf = pattern.Append(env.Arena.Buf, t)
	return value.Text(env.Arena.Since(mark))
}

// parseIfLayout gives nil for a layout that TIMEFORMAT would refuse, which StreamSQL may still read.
func parseIfLayout(text string) (*value.Layout, error) {
	layout, _ := value.ParseLayout(text)
	return layout, nil
}

// dateParse reads text as TIMEFORMAT would. What does not fit is left to StreamSQL, which also takes Go's layouts.
func dateParse(env *eval.Env, layout *value.Layout, args []value.Value) value.Value {
	if layout != nil {
		if t, fits := layout.Local(args[0], env.Zone); fits {
			return formatted(env, t, time.DateTime+".999999999")
		}
	}
	return streamSQLDateParse.run(env, args)
}

var streamSQLDateParse = adapter{name: "date_parse", function: functions.NewDateParseFunction()}
