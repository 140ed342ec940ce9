package sqlnode

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/rulego/rulego/api/types"
	rulereflect "github.com/rulego/rulego/utils/reflect"

	"github.com/weirsql/weir/engine"
)

// The types of the SQL nodes.
const (
	TransformType  = "x/streamTransform"
	AggregatorType = "x/streamAggregator"
	JoinType       = "x/streamJoin"
)

var nodeForKind = map[engine.Kind]string{
	engine.KindRow: TransformType, engine.KindBatch: TransformType, engine.KindWindow: AggregatorType, engine.KindJoin: JoinType,
}

// Role is what sets one type of SQL node apart from the others.
type Role struct {
	// Type, Label, Desc and Relations are shown in RuleGo's editor.
	Type, Label, Desc string
	Relations         []string
	// Kinds are the queries that it runs, and Options how it compiles them.
	Kinds   []engine.Kind
	Options []engine.Option
	// Annotate, if set, adds metadata to any answer but a flush's.
	Annotate func(*types.Metadata, Outcome)
	// Answer, if set, answers a message that was taken. Otherwise that goes on by Success, unchanged.
	Answer func(types.RuleContext, types.RuleMsg, Outcome)
}

func (r *Role) runs(kind engine.Kind) bool { return slices.Contains(r.Kinds, kind) }

// accept refuses a kind of query by naming the node that runs it.
func (r *Role) accept(kind engine.Kind) error {
	if r.runs(kind) {
		return nil
	}
	advice := "use " + nodeForKind[kind]
	if kind == engine.KindWindow && r.runs(engine.KindBatch) {
		advice += `, or "mode": "batch" to aggregate each message by itself`
	}
	return fmt.Errorf("this is a %s query, which %s does not run: %s", kind, r.Type, advice)
}

// reads reports whether a key of config applies to the node.
func (r *Role) reads(key string) bool {
	switch key {
	case "mode":
		return r.runs(engine.KindBatch)
	case "joinMaxKeys", "joinMaxRows":
		return r.runs(engine.KindJoin)
	}
	return true
}

func (r *Role) form() types.ComponentForm {
	fields := rulereflect.GetFields(reflect.StructField{Type: reflect.TypeFor[config]()}, reflect.ValueOf(defaults()))
	relations := slices.Clone(r.Relations)
	return types.ComponentForm{
		Label: r.Label, Category: "stream", Desc: r.Desc, RelationTypes: &relations,
		Fields: slices.DeleteFunc(fields, func(field types.ComponentFormField) bool { return !r.reads(field.Name) }),
	}
}
