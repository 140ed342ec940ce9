// Package gotemplate runs Go templates with Sprig's functions over JSON, within limits on their output and their work.
package gotemplate

import (
	"encoding/json"
	"fmt"
	"strconv"
	"text/template"
	"text/template/parse"

	"github.com/weirsql/weir/internal/rawjson"
)

const (
	mostSourceBytes = 64 << 10
	mostOutputBytes = 16 << 20
	// mostCalls is how deeply templates may call each other.
	mostCalls = 100
)

// The functions that Parse puts into a template's tree. They are added after parsing, so the template's text cannot call them.
const (
	printFunction, printEscapedFunction = "_print", "_printEscaped"
	spendFunction                       = "_spend"
	enterFunction, leaveFunction        = "_enter", "_leave"
)

// Template is a parsed one. It is not safe for concurrent use.
type Template struct {
	template *template.Template
	props    map[string]string

	// These belong to the execution under way.
	output output
	escape Escaper
	budget budget
	calls  int
}

// Escaper makes the text that an action prints safe for its place. before is the output so far.
type Escaper func(before []byte, text string) string

// InJSON is the [Escaper] for JSON. It keeps a text within the string that it stands in, and leaves any other as it is.
func InJSON(before []byte, text string) string {
	isQuoted := false
	for i := 0; i < len(before); i++ {
		switch before[i] {
		case '\\':
			i++
		case '"':
			isQuoted = !isQuoted
		}
	}
	if !isQuoted {
		return text
	}
	quoted, _ := json.Marshal(text) // text cannot fail
	return string(quoted[1 : len(quoted)-1])
}

// Parse reads a template. Its errors start with the name. props are the values of the function prop.
func Parse(name, text string, props map[string]string) (*Template, error) {
	if len(text) > mostSourceBytes {
		return nil, fmt.Errorf("%s has %d bytes, over the limit of %d KiB", name, len(text), mostSourceBytes>>10)
	}
	t := &Template{props: props}
	var err error
	t.template, err = template.New(name).Funcs(t.functions(text)).Parse(text)
	if err != nil {
		return nil, err
	}
	for _, defined := range t.template.Templates() {
		meter(defined.Root)
	}
	t.template.Funcs(template.FuncMap{
		printFunction: t.print, printEscapedFunction: t.printEscaped, spendFunction: t.spend, enterFunction: t.enter, leaveFunction: t.leave,
	})
	return t, nil
}

// Ends returns the fixed text that every output starts and ends with. If the template has no action, start is all of it.
func (t *Template) Ends() (start, end string, hasAction bool) {
	for _, node := range t.template.Root.Nodes[1:] { // after the one that meter has added
		text, isText := node.(*parse.TextNode)
		switch {
		case !isText:
			end, hasAction = "", true
		case hasAction:
			end += string(text.Text)
		default:
			start += string(text.Text)
		}
	}
	return start, end, hasAction
}

// Append appends the output for data. escape may be nil.
func (t *Template) Append(dst []byte, data any, escape Escaper) ([]byte, error) {
	t.output, t.escape, t.budget, t.calls = output{dst, len(dst)}, escape, mostWork, 0
	err := t.template.Execute(&t.output, data)
	text := t.output.text
	t.output, t.escape = output{}, nil
	if err != nil {
		return dst, err
	}
	return text, nil
}

// Text returns the output for data.
func (t *Template) Text(data any) (string, error) {
	text, err := t.Append(nil, data, nil)
	return string(text), err
}

// output is the text from start on.
type output struct {
	text  []byte
	start int
}

func (o *output) Write(text []byte) (int, error) {
	if len(o.text)-o.start+len(text) > mostOutputBytes {
		return 0, fmt.Errorf("the template's output is over the limit of %d MiB", mostOutputBytes>>20)
	}
	o.text = append(o.text, text...)
	return len(text), nil
}

func (t *Template) print(value any) (string, error) {
	text, err := t.printEscaped(value)
	if err != nil || t.escape == nil {
		return text, err
	}
	return t.escape(t.output.text[t.output.start:], text), nil
}

// printEscaped prints what needs no escaping, as text/template would.
func (t *Template) printEscaped(value any) (string, error) {
	if value == nil {
		return "<no value>", nil
	}
	if err := t.budget.spendOn(value); err != nil {
		return "", err
	}
	return fmt.Sprint(value), nil
}

func (t *Template) spend(work int) (string, error) { return "", t.budget.spend(float64(work)) }

func (t *Template) enter() (string, error) {
	t.calls++
	if t.calls > mostCalls {
		return "", fmt.Errorf("templates call each other more than %d deep", mostCalls)
	}
	return "", nil
}

func (t *Template) leave() string {
	t.calls--
	return ""
}

// meter makes a list that can run many times pay for each run, by its length.
func meter(list *parse.ListNode) {
	const perRun = 256
	work := int64(perRun + instrument(list))
	spend := call(spendFunction)
	command := spend.Pipe.Cmds[0]
	command.Args = append(command.Args, &parse.NumberNode{NodeType: parse.NodeNumber, IsInt: true, Int64: work, Text: strconv.FormatInt(work, 10)})
	list.Nodes = append([]parse.Node{spend}, list.Nodes...)
}

// instrument sends what a list prints through the template's own function, and returns the work of running it once.
func instrument(list *parse.ListNode) (work int) {
	const perByte = 8
	if list == nil {
		return 0
	}
	var nodes []parse.Node
	for _, node := range list.Nodes {
		nodes = append(nodes, node)
		switch node := node.(type) {
		case *parse.ActionNode:
			work += perByte * len(node.String())
			if len(node.Pipe.Decl) == 0 {
				node.Pipe.Cmds = append(node.Pipe.Cmds, call(printerOf(node.Pipe)).Pipe.Cmds[0])
			}
		case *parse.IfNode:
			work += perByte*len(node.Pipe.String()) + instrument(node.List) + instrument(node.ElseList)
		case *parse.WithNode:
			work += perByte*len(node.Pipe.String()) + instrument(node.List) + instrument(node.ElseList)
		case *parse.RangeNode:
			work += perByte*len(node.Pipe.String()) + instrument(node.ElseList)
			meter(node.List)
		case *parse.TemplateNode:
			work += perByte * len(node.String())
			nodes = append(nodes[:len(nodes)-1], call(enterFunction), node, call(leaveFunction))
		}
	}
	list.Nodes = nodes
	return work
}

// printerOf leaves the result of urlquery as it is, since that would otherwise be escaped twice.
func printerOf(pipe *parse.PipeNode) string {
	if name, isName := pipe.Cmds[len(pipe.Cmds)-1].Args[0].(*parse.IdentifierNode); isName && name.Ident == "urlquery" {
		return printEscapedFunction
	}
	return printFunction
}

// call returns the action {{function}}.
func call(function string) *parse.ActionNode {
	command := &parse.CommandNode{NodeType: parse.NodeCommand, Args: []parse.Node{parse.NewIdentifier(function)}}
	return &parse.ActionNode{NodeType: parse.NodeAction, Pipe: &parse.PipeNode{NodeType: parse.NodePipe, Cmds: []*parse.CommandNode{command}}}
}

// Decode returns valid JSON as a template sees it. A number that is written as a whole one is an int64, and any other a float64.
func Decode(value []byte) any {
	switch value[0] {
	case '{':
		object := map[string]any{}
		for name, member := range rawjson.Members(value) {
			object[name] = Decode(member)
		}
		return object
	case '[':
		array := []any{}
		for element := range rawjson.Elements(value) {
			array = append(array, Decode(element))
		}
		return array
	case '"':
		return rawjson.Unquote(value)
	case 't', 'f':
		return value[0] == 't'
	case 'n':
		return nil
	}
	if whole, err := strconv.ParseInt(string(rawjson.Unmarked(value)), 10, 64); err == nil {
		return whole
	}
	number, _ := strconv.ParseFloat(string(value), 64) // one that is too large is infinite
	return number
}
