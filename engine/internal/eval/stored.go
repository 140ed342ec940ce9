package eval

import "github.com/weirsql/weir/engine/internal/state"

// ReadKey sets key to what AppendKey gives. The usual key, one field of text, is not encoded first.
func (list Operands) ReadKey(key *state.Key, env *Env) {
	if len(list) == 1 && list[0].Slot >= 0 {
		if v := &env.Row[list[0].Slot]; state.IsShortText(*v) {
			key.SetText(v.Text())
			return
		}
	}
	key.Set(list.AppendKey(key.Buffer(), env))
}

// AppendStored appends the stored form of each operand's value for the Env's row.
func (list Operands) AppendStored(dst []byte, env *Env) []byte {
	for _, operand := range list {
		switch v := operand.Read(env); {
		case v.IsPlainFloat():
			dst = state.AppendPlainFloat(dst, v)
		case state.IsShortText(v):
			dst = state.AppendShortText(dst, v)
		default:
			dst = state.AppendValue(dst, v)
		}
	}
	return dst
}
