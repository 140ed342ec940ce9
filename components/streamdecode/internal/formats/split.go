package formats

import (
	"bytes"
	"maps"
	"net/url"
	"slices"
	"strconv"

	"github.com/weirsql/weir/components/streamdecode/internal/payload"
)

// Split makes one row of the texts between delimiters, just as they are. With names, it keeps only as many as those.
func Split(delimiter string, names []string) Func {
	return func(content []byte) (Decoded, error) {
		text, err := plainText(content)
		if err != nil {
			return Decoded{}, err
		}
		var w payload.Writer
		w.Open('{')
		place := 0
		for cell := range bytes.SplitSeq(text, []byte(delimiter)) {
			if w.Failed() || place == len(names) && place > 0 {
				break
			}
			if len(names) > 0 {
				w.Name(names[place])
			} else {
				w.Name("col" + strconv.Itoa(place))
			}
			w.Text(cell)
			place++
		}
		w.Close('}')
		return asRows(w.Value())
	}
}

// URLEncoded makes a row of a form's fields, as text. A field that is repeated becomes an array.
func URLEncoded(content []byte) (Decoded, error) {
	form, err := url.ParseQuery(string(content))
	if err != nil {
		return Decoded{}, err
	}
	var w payload.Writer
	w.Open('{')
	for _, name := range slices.Sorted(maps.Keys(form)) {
		w.Name(name)
		if len(form[name]) == 1 {
			w.Text([]byte(form[name][0]))
			continue
		}
		w.Open('[')
		for _, text := range form[name] {
			w.Text([]byte(text))
		}
		w.Close(']')
	}
	w.Close('}')
	return asRows(w.Value())
}
