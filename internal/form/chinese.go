package form

import (
	_ "embed" // for the translations
	"encoding/json"
	"strings"
	"sync"

	"github.com/rulego/rulego/api/types"
)

//go:embed zh.json
var chineseJSON []byte

// Chinese returns the translation of each label and description, by its English text.
var Chinese = sync.OnceValue(func() (texts map[string]string) {
	if err := json.Unmarshal(chineseJSON, &texts); err != nil {
		panic(err)
	}
	return texts
})

// Text is a label and a description in one language. Each is empty if it has no translation.
type Text struct {
	Label string `json:"label"`
	Desc  string `json:"desc,omitempty"`
}

// The keys of a field's component that hold a [Text].
const (
	// FieldKey has that of the field itself.
	FieldKey = "zh"
	// FormKey has that of the whole form. It is in the first field, because a form has no place for a key of ours.
	FormKey = "zhForm"
)

// Finish gives the form, which must have a field, its description, and then adds the Chinese to it and to all its fields.
// Each sentence of the description is translated by itself, so that forms can share them.
func Finish(form types.ComponentForm, sentences ...string) types.ComponentForm {
	form.Desc = strings.Join(sentences, " ")
	whole := Text{Label: Chinese()[form.Label]}
	for _, sentence := range sentences {
		translated, found := Chinese()[sentence]
		if !found {
			whole.Desc = ""
			break
		}
		whole.Desc += translated
	}
	set(&form.Fields[0], FormKey, whole)
	for i := range form.Fields {
		translate(&form.Fields[i])
	}
	if form.RouterForm != nil && form.RouterForm.From != nil {
		translate(&form.RouterForm.From.Path)
	}
	return form
}

func translate(field *Field) {
	set(field, FieldKey, Text{Chinese()[field.Label], Chinese()[field.Desc]})
	options, _ := field.Component["options"].([]any)
	for _, each := range options {
		option := each.(map[string]any)
		if label, found := Chinese()[option["label"].(string)]; found {
			option[FieldKey] = Text{Label: label}
		}
	}
	for i := range field.Fields {
		translate(&field.Fields[i])
	}
}
