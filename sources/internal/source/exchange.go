package source

import (
	"net/textproto"

	"github.com/rulego/rulego/api/types"
)

// side is either side of an exchange, as a router's processors see it.
type side struct {
	from    string
	body    []byte
	headers textproto.MIMEHeader
	msg     *types.RuleMsg
	err     error
	// reply, if set, sends the body that a processor gives.
	reply func(*side)
}

func (p *side) Body() []byte              { return p.body }
func (p *side) From() string              { return p.from }
func (p *side) GetParam(string) string    { return "" }
func (p *side) GetMsg() *types.RuleMsg    { return p.msg }
func (p *side) SetMsg(msg *types.RuleMsg) { p.msg = msg }
func (p *side) SetStatusCode(int)         {}
func (p *side) GetError() error           { return p.err }
func (p *side) SetError(err error)        { p.err = err }

func (p *side) Headers() textproto.MIMEHeader {
	if p.headers == nil {
		p.headers = textproto.MIMEHeader{}
	}
	return p.headers
}

func (p *side) SetBody(body []byte) {
	p.body = body
	if p.reply != nil {
		p.reply(p)
	}
}

// setting looks in the metadata first, as RuleGo's MQTT endpoint does.
func (p *side) setting(key string) string {
	if p.msg != nil && p.msg.Metadata != nil && p.msg.Metadata.Has(key) {
		return p.msg.Metadata.GetValue(key)
	}
	return p.headers.Get(key)
}
