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
	engine.KindRow: TransformType, engine.KindBatch: TransformType,
	engine.KindWindow: AggregatorType, engine.KindPattern: AggregatorType, engine.KindJoin: JoinType,
	engine.KindLive: AggregatorType, engine.KindSorted: AggregatorType,
}

// Role is what sets one type of SQL node apart from the others.
type Role struct {
	// Type, Label and Desc are shown in RuleGo's editor, which is also told of the node's relations.
	Type, Label, Desc string
	// Kinds are the queries that it runs.
	Kinds []engine.Kind
	// WindowColumns compiles them with [engine.WithWindowColumns].
	WindowColumns bool
}

func (r *Role) runs(kind engine.Kind) bool { return slices.Contains(r.Kinds, kind) }

// transforms reports whether the node answers a message with its results, rather than passing it on.
func (r *Role) transforms() bool { return r.runs(engine.KindRow) }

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
	relations, meaning := []string{types.Success, StreamEvent, types.Failure}, "stream_event has the results, Success the input that was taken"
	if r.transforms() {
		relations, meaning = []string{types.Success, types.False, types.Failure}, "Success has the result, False the input that was filtered"
	}
	desc := r.Desc + " " + meaning + ", and Failure the input that was rejected."
	return types.ComponentForm{
		Label: r.Label, Category: "stream", Desc: desc, RelationTypes: &relations,
		Fields: slices.DeleteFunc(fields, func(field types.ComponentFormField) bool { return !r.reads(field.Name) }),
	}
}
