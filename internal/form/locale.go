package form

import "github.com/rulego/rulego/api/types"

// ChinesePack returns the Chinese of some forms as a language pack of RuleGo's editor. It leaves out those that have none.
func ChinesePack(nodes, endpoints types.ComponentFormList) map[string]any {
	return map[string]any{
		"category":      map[string]any{"stream": Text{Label: "流处理"}},
		"component":     map[string]any{"nodes": packOf(nodes), "endpoints": packOf(endpoints)},
		"relationTypes": map[string]any{"stream_event": "流结果"},
	}
}

// packOf has each form by its type. The texts of its fields lie beside its own, by their names.
func packOf(forms types.ComponentFormList) map[string]any {
	pack := map[string]any{}
	for name, form := range forms {
		if len(form.Fields) == 0 {
			continue
		}
		whole, isOurs := form.Fields[0].Component[FormKey].(Text)
		if !isOurs {
			continue
		}
		texts := map[string]any{"label": whole.Label, "desc": whole.Desc}
		for _, field := range form.Fields {
			texts[field.Name] = field.Component[FieldKey]
		}
		if form.RouterForm != nil && form.RouterForm.From != nil {
			texts["router"] = map[string]any{"from": map[string]any{"path": form.RouterForm.From.Path.Component[FieldKey]}}
		}
		pack[name] = texts
	}
	return pack
}
