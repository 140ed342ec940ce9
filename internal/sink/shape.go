package sink

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/gotemplate"
	"github.com/weirsql/weir/internal/rawjson"
	"github.com/weirsql/weir/internal/stream"
)

// The values of the key each. EachArray is EachResult, but makes an array of a lone row too.
const (
	EachRow    = "row"
	EachResult = "result"
	EachArray  = "array"
)

// Shape is the keys that change rows before they are written, in the order in which they apply.
type Shape struct {
	PassErrors   bool             `json:"passErrors" label:"Pass errors" desc:"A message that is a lone object with only the field error is written as that JSON, whatever the other keys say"`
	RowsApart    bool             `json:"rowsApart" label:"Rows apart" desc:"Takes each row of a message for a result of its own"`
	OmitEmpty    bool             `json:"omitEmpty" label:"Omit empty rows" desc:"Passes over a row that has no field"`
	DataTemplate string           `json:"dataTemplate" label:"Data template" desc:"A Go template with Sprig's functions. Its output takes the place of the row, or of the result" component:"{\"type\":\"textarea\"}"`
	DataField    string           `json:"dataField" label:"Data field" desc:"A field whose object, or array of objects, takes the place of the row, or of the result"`
	KeepFields   []string         `json:"keepFields" label:"Fields to keep" desc:"Each row gets just these. One that it lacks is NULL"`
	DropFields   []string         `json:"dropFields" label:"Fields to drop"`
	SortKeys     bool             `json:"sortKeys" label:"Sort keys" desc:"Puts the fields of each object in the order of their names"`
	Syntax       `json:",squash"` //nolint:staticcheck // the option of RuleGo's decoder
}

// Grouping is the key each, for a sink that has no bodies.
type Grouping struct {
	Each string `json:"each" label:"Templates read" desc:"row, or result or array for all the rows of a message together" component:"{\"type\":\"select\",\"options\":[{\"label\":\"row\",\"value\":\"row\"},{\"label\":\"result\",\"value\":\"result\"},{\"label\":\"array\",\"value\":\"array\"}]}"`
}

// Bodied is a sink's configuration that has the key each itself, since it makes bodies.
type Bodied interface {
	// Bodies returns that key, and whether a dataTemplate's text can be a body as it is.
	Bodies() (each string, takesText bool)
}

// CheckEach refuses any other value of that key.
func CheckEach(each string) error {
	if each != EachRow && each != EachResult && each != EachArray {
		return fmt.Errorf("each is %q, and must be row, result or array", each)
	}
	return nil
}

// Item is what has been shaped as one: a row, or the rows of a message.
type Item struct {
	// IsArray is set if its rows stand in an array.
	IsArray bool
	// IsText is set if it has one row, whose JSON is a template's text in any format.
	IsText bool

	// source are the rows as they came. Templates see them as a list if isList is set, and otherwise the first alone.
	source []Row
	isList bool
	// isRebuilt is set if its rows are not those of source, one for one.
	isRebuilt bool
	// expansions has what each Go template has given for it.
	expansions []expansion
}

// data returns what a Go template sees.
func (item *Item) data() any {
	if !item.isList {
		return gotemplate.Decode(item.source[0].JSON)
	}
	list := make([]any, 0, len(item.source))
	for i := range item.source {
		if item.source[i].Refusal == nil {
			list = append(list, gotemplate.Decode(item.source[i].JSON))
		}
	}
	return list
}

// errOmitted keeps a row from the Writer, and is no fault.
var errOmitted = errors.New("the row is left out")

// Shaper applies a Shape to batches. It keeps its memory from one to the next.
type Shaper struct {
	Shape
	each string
	// template is nil without a dataTemplate. If givesText is set, its output need not be JSON.
	template             *gotemplate.Template
	givesText, takesText bool
	// quotedFields has each of KeepFields as JSON.
	quotedFields [][]byte

	sorter rawjson.Sorter
	batch  Batch
	items  []Item
	text   []byte
}

// NewShaper returns nil if there is nothing to do. takesText says whether the sink can write a template's text as it is.
func NewShaper(shape Shape, each string, takesText bool) (_ *Shaper, err error) {
	if err := errors.Join(CheckEach(each), shape.check()); err != nil {
		return nil, err
	}
	if len(shape.KeepFields) > 0 && len(shape.DropFields) > 0 {
		return nil, errors.New("keepFields and dropFields cannot go together")
	}
	s := &Shaper{Shape: shape, each: each, takesText: takesText}
	selects := s.DataField != "" || len(s.KeepFields) > 0 || len(s.DropFields) > 0
	s.givesText = takesText && !selects
	for _, name := range s.KeepFields {
		s.quotedFields = append(s.quotedFields, quoter.Append(nil, []byte(name)))
	}
	if s.DataTemplate != "" {
		s.template, err = gotemplate.Parse("dataTemplate", s.DataTemplate, s.TemplateProps)
		return s, err
	}
	if !selects && !s.OmitEmpty && !s.RowsApart && !s.PassErrors && !s.SortKeys && each != EachArray && (each == EachRow || !s.isGo()) {
		return nil, nil
	}
	return s, nil
}

var quoter = rawjson.NewQuoter(rawjson.Spelling{RepairUTF8: true})

// Apply returns the batch as the Writer is to see it, which lasts until Release. Each message still has a row there, if only a refused one.
func (s *Shaper) Apply(batch *Batch) *Batch {
	// Rows point to items, which therefore must not move.
	s.items = slices.Grow(s.items[:0], len(batch.Rows))
	s.batch = Batch{Rows: s.batch.Rows[:0], Receipts: batch.Receipts, keep: batch.keep}
	for rows := range batch.Messages {
		m := rows[0].Message
		if s.PassErrors && !m.IsArray && isError(&rows[0]) {
			s.addError(rows)
			continue
		}
		isList := s.each == EachArray || s.each == EachResult && m.IsArray && !s.RowsApart
		if s.each != EachRow && !s.RowsApart && !m.IsFollowed {
			s.addResults(rows, isList)
			continue
		}
		for i := range rows {
			s.addItem(rows[i:i+1], isList)
		}
	}
	return &s.batch
}

// addResults adds the rows of a message as one result, or as those into which its query has divided it.
func (s *Shaper) addResults(rows []Row, isList bool) {
	start := 0
	ends, _ := rows[0].Message.Meta(stream.KeyResultEnds)
	for text := range strings.FieldsSeq(ends) {
		if end, _ := strconv.Atoi(text); end > start && end < len(rows) {
			s.addItem(rows[start:end], isList)
			start = end
		}
	}
	s.addItem(rows[start:], isList)
}

func isError(row *Row) bool {
	hasError := false
	for name := range rawjson.Members(row.JSON) {
		if name != "error" {
			return false
		}
		hasError = true
	}
	return hasError && row.Refusal == nil
}

func (s *Shaper) addError(source []Row) {
	s.items = append(s.items, Item{IsText: s.takesText, source: source, isList: s.each == EachArray})
	row := source[0]
	row.Item, row.source = &s.items[len(s.items)-1], &source[0]
	s.batch.Rows = append(s.batch.Rows, row)
}

func (s *Shaper) addItem(source []Row, isList bool) {
	s.items = append(s.items, Item{IsArray: isList, source: source, isList: isList})
	item := &s.items[len(s.items)-1]
	first := slices.IndexFunc(source, func(row Row) bool { return row.Refusal == nil && !s.omits(&row) })
	if first < 0 || source[first].IsDelete || s.template == nil && s.DataField == "" {
		for i := range source {
			row := source[i]
			row.Item, row.source = item, &source[i]
			if row.Refusal == nil && s.omits(&row) {
				row.Refusal = errOmitted
			}
			s.addRow(row)
		}
		return
	}
	item.isRebuilt = true
	row := source[first]
	row.Item = item
	row.JSON, row.Refusal = s.rebuild(item, row.JSON)
	if row.Refusal != nil || item.IsText || !item.IsArray {
		s.addRow(row)
		return
	}
	for element := range rawjson.Elements(row.JSON) {
		row.JSON = element
		s.addRow(row)
	}
}

func (s *Shaper) omits(row *Row) bool {
	return s.OmitEmpty && !row.IsDelete && row.JSON[rawjson.SkipSpace(row.JSON, 1)] == '}'
}

// rebuild applies dataTemplate and dataField to an item with this first row. It returns text, an object or an array of objects, and notes which in the item.
func (s *Shaper) rebuild(item *Item, value []byte) (_ []byte, err error) {
	if s.template != nil {
		start := len(s.text)
		s.text, err = s.template.Append(s.text, item.data(), nil)
		if err != nil {
			return nil, err
		}
		value = s.text[start:]
		if s.givesText {
			item.IsText, item.IsArray = true, false
			return value, nil
		}
		value, err = engine.NormalizeJSON(value)
		if err != nil {
			return nil, fmt.Errorf("dataTemplate must give JSON here: %w", err)
		}
		value = value[rawjson.SkipSpace(value, 0):]
		end, _ := rawjson.Skip(value, 0)
		value = value[:end]
	}
	if s.DataField != "" {
		for element := range rawjson.Elements(value) {
			value = element
			break
		}
		value = member(value, s.DataField)
	}
	if value == nil || value[0] == 'n' {
		return nil, errOmitted
	}
	item.IsArray = value[0] == '['
	return value, checkRows(value)
}

// checkRows passes an object, and an array of them that is not empty.
func checkRows(value []byte) error {
	errNoRows := errors.New("dataTemplate and dataField must give an object, or an array of objects")
	if value[0] == '{' {
		return nil
	}
	if value[0] != '[' {
		return errNoRows
	}
	verdict := errOmitted
	for element := range rawjson.Elements(value) {
		if element[0] != '{' {
			return errNoRows
		}
		verdict = nil
	}
	return verdict
}

// member returns the value of an object's last member with a name, or nil.
func member(object []byte, name string) (value []byte) {
	for m := range rawjson.RawMembers(object) {
		if string(m.Name) == name {
			value = m.Value
		}
	}
	return value
}

// addRow chooses and sorts the row's fields.
func (s *Shaper) addRow(row Row) {
	if row.Refusal == nil && !row.Item.IsText && !row.IsDelete {
		if start := len(s.text); len(s.KeepFields) > 0 || len(s.DropFields) > 0 {
			s.appendChosen(row.JSON)
			row.JSON = s.text[start:]
		}
		if start := len(s.text); s.SortKeys {
			s.text = s.sorter.Append(s.text, row.JSON)
			row.JSON = s.text[start:]
		}
	}
	s.batch.Rows = append(s.batch.Rows, row)
}

func (s *Shaper) appendChosen(object []byte) {
	s.text = append(s.text, '{')
	start := len(s.text)
	for i, name := range s.KeepFields {
		value := member(object, name)
		if value == nil {
			value = []byte("null")
		}
		s.text = append(append(s.text, s.quotedFields[i]...), ':')
		s.text = append(append(s.text, value...), ',')
	}
	for m := range rawjson.RawMembers(object) {
		if len(s.DropFields) > 0 && !slices.ContainsFunc(s.DropFields, func(name string) bool { return string(m.Name) == name }) {
			s.text = append(append(s.text, m.Quoted...), ':')
			s.text = append(append(s.text, m.Value...), ',')
		}
	}
	if len(s.text) > start {
		s.text = s.text[:len(s.text)-1]
	}
	s.text = append(s.text, '}')
}

// PassRefusalsBack refuses the rows of the batch that Apply took, for those that have been refused of the one that it gave.
// A row that dataTemplate or dataField has made stands for all that it was made from.
func (s *Shaper) PassRefusalsBack() {
	var last *Item
	for i := range s.batch.Rows {
		row := &s.batch.Rows[i]
		switch {
		case row.Refusal == nil || errors.Is(row.Refusal, errOmitted):
		case !row.Item.isRebuilt:
			row.source.Refusal = row.Refusal
		case row.Item != last:
			last = row.Item
			for j := range last.source {
				last.source[j].Refusal = row.Refusal
			}
		}
	}
}

// Release lets go of the last batch.
func (s *Shaper) Release() {
	const mostKeptBytes = 2 << 20
	clear(s.items)
	clear(s.batch.Rows)
	s.items, s.text, s.batch = s.items[:0], s.text[:0], Batch{Rows: s.batch.Rows[:0]}
	if cap(s.items) > mostKeptRows || cap(s.batch.Rows) > mostKeptRows {
		s.items, s.batch.Rows = nil, nil
	}
	if cap(s.text) > mostKeptBytes {
		s.text = nil
	}
}
