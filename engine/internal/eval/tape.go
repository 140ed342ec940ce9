package eval

import (
	"encoding/binary"
	"errors"
	"hash/crc32"

	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/value"
)

// Tape keeps the answers of what lies outside a query, such as tables and users' functions. So rows that are replayed
// get the answers that they had, whatever those would be now. A question that is not on the tape is asked again.
type Tape struct {
	// Recorded has each answer after a hash of its question and its length.
	Recorded []byte
	// loaded has the answers that are still to be replayed, in order, by that hash.
	loaded           map[uint32][][]byte
	question, answer []byte
}

// Load replaces the answers to replay with those of a recording, which it borrows. It reports whether that is whole.
func (t *Tape) Load(recorded []byte) bool {
	t.loaded = nil
	if len(recorded) > 0 {
		t.loaded = map[uint32][][]byte{}
	}
	for len(recorded) > crc32.Size {
		hash := binary.LittleEndian.Uint32(recorded)
		size, n := binary.Uvarint(recorded[crc32.Size:])
		if n <= 0 || size > uint64(len(recorded)-crc32.Size-n) {
			return false
		}
		recorded = recorded[crc32.Size+n:]
		t.loaded[hash], recorded = append(t.loaded[hash], recorded[:size]), recorded[size:]
	}
	return len(recorded) == 0
}

// Ask returns the answer to a question, which ask appends unless it is replayed. It lasts until Recorded is reused.
func (t *Tape) Ask(name string, question []byte, ask func(dst []byte) []byte) (answer []byte, isReplayed bool) {
	hash := crc32.Update(crc32.ChecksumIEEE(value.Bytes(name)), crc32.IEEETable, question)
	if answers := t.loaded[hash]; len(answers) > 0 {
		t.loaded[hash] = answers[1:]
		return answers[0], true
	}
	t.answer = ask(value.Recycle(t.answer))
	t.Recorded = state.AppendBytes(binary.LittleEndian.AppendUint32(t.Recorded, hash), t.answer)
	return t.Recorded[len(t.Recorded)-len(t.answer):], false
}

// AppendError appends the stored form of an error, which may be nil.
func AppendError(dst []byte, err error) []byte {
	if err == nil {
		return state.AppendValue(dst, value.Null)
	}
	return state.AppendValue(dst, value.Text(err.Error()))
}

// CutError reads what AppendError wrote.
func CutError(src []byte) (rest []byte, _ error) {
	text, rest := state.NextValue(src)
	if text.IsNull() {
		return rest, nil
	}
	return rest, errors.New(string(value.Bytes(text.Text())))
}

// Taped puts a function's value and error on the Env's tape, if it has one, and the random numbers' state if it drew any.
func Taped(name string, run func(*Env, []value.Value) value.Value) func(*Env, []value.Value) value.Value {
	return func(env *Env, args []value.Value) (result value.Value) {
		t := env.Tape
		if t == nil {
			return run(env, args)
		}
		t.question = state.AppendValues(value.Recycle(t.question), args)
		answer, isReplayed := t.Ask(name, t.question, func(dst []byte) []byte {
			earlier, random := env.err, env.Random
			env.err = nil
			result = run(env, args)
			dst = state.AppendValue(AppendError(dst, env.err), result)
			if earlier != nil {
				env.err = earlier
			}
			if random != env.Random {
				dst, _ = env.Random.AppendBinary(dst) // which cannot fail
			}
			return dst
		})
		if !isReplayed {
			return result
		}
		answer, err := CutError(answer)
		env.Fail(err)
		result, answer = state.NextValue(answer)
		if len(answer) > 0 {
			env.Fail(env.Random.UnmarshalBinary(answer))
		}
		return result
	}
}
