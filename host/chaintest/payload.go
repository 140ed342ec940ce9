package chaintest

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/rulego/rulego/api/types"
)

// payload is the data of a message.
type payload struct {
	bytes []byte
	kind  types.DataType
}

// cutPayload reads the JSON value at the start of text. A string stands for the text that it holds.
func cutPayload(text string) (_ *payload, rest string, _ error) {
	var value json.RawMessage
	decoder := json.NewDecoder(strings.NewReader(text))
	if err := decoder.Decode(&value); err != nil {
		return nil, "", fmt.Errorf("the data is not JSON on one line: %w (to send broken JSON, write it as a string)", err)
	}
	rest = text[decoder.InputOffset():]
	var held string
	if json.Unmarshal(value, &held) == nil {
		return &payload{[]byte(held), types.TEXT}, rest, nil
	}
	return &payload{value, types.JSON}, rest, nil
}

func decodeBytes(encoding, text string) (*payload, error) {
	decode := hex.DecodeString
	if encoding == keyBase64 {
		decode = base64.StdEncoding.DecodeString
	}
	decoded, err := decode(text)
	if err != nil {
		return nil, fmt.Errorf("%s=: %w", encoding, err)
	}
	return &payload{decoded, types.BINARY}, nil
}

// rows returns the elements of a JSON array, and anything else whole.
func (p *payload) rows() (rows [][]byte) {
	var elements []json.RawMessage
	if !bytes.HasPrefix(bytes.TrimSpace(p.bytes), []byte("[")) || json.Unmarshal(p.bytes, &elements) != nil {
		return [][]byte{p.bytes}
	}
	for _, element := range elements {
		if element[0] == '[' { // by itself it would be taken for rows
			return [][]byte{p.bytes}
		}
		rows = append(rows, element)
	}
	return rows
}

// spell returns a row as it is written in a transcript.
func spell(row []byte) string {
	var compact bytes.Buffer
	switch {
	case !utf8.Valid(row):
		return keyHex + "=" + hex.EncodeToString(row)
	case json.Compact(&compact, row) == nil && strings.ContainsRune("{[", rune(compact.Bytes()[0])):
		return compact.String()
	}
	quoted, _ := json.Marshal(string(row)) // no string fails
	return string(quoted)
}
