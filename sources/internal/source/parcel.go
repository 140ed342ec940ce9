package source

import (
	"net/textproto"

	"github.com/rulego/rulego/api/types"
)

// parcel is either side of an exchange, as a router's processors see it.
type parcel struct {
	from    string
	body    []byte
	headers textproto.MIMEHeader
	msg     *types.RuleMsg
	err     error
	// reply, if set, sends the body that a processor gives.
	reply func(*parcel)
}

func (p *parcel) Body() []byte              { return p.body }
func (p *parcel) From() string              { return p.from }
func (p *parcel) GetParam(string) string    { return "" }
func (p *parcel) GetMsg() *types.RuleMsg    { return p.msg }
func (p *parcel) SetMsg(msg *types.RuleMsg) { p.msg = msg }
func (p *parcel) SetStatusCode(int)         {}
func (p *parcel) GetError() error           { return p.err }
func (p *parcel) SetError(err error)        { p.err = err }

func (p *parcel) Headers() textproto.MIMEHeader {
	if p.headers == nil {
		p.headers = textproto.MIMEHeader{}
	}
	return p.headers
}

func (p *parcel) SetBody(body []byte) {
	if p.body = body; p.reply != nil {
		p.reply(p)
	}
}

// setting looks in the metadata first, as RuleGo's MQTT endpoint does.
func (p *parcel) setting(key string) string {
	if p.msg != nil && p.msg.Metadata != nil && p.msg.Metadata.Has(key) {
		return p.msg.Metadata.GetValue(key)
	}
	return p.headers.Get(key)
}
