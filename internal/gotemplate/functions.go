package gotemplate

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"reflect"
	"regexp"
	"strconv"
	"sync"
	"sync/atomic"
	"text/template"
	"time"

	"github.com/Masterminds/sprig/v3"
)

// leftOut are Sprig's functions that read the environment or the network, or take seconds to make a key.
var leftOut = []string{
	"env", "expandenv", "getHostByName", "bcrypt", "htpasswd", "derivePassword", "genPrivateKey", "buildCustomCert",
	"genCA", "genCAWithKey", "genSelfSignedCert", "genSelfSignedCertWithKey", "genSignedCert", "genSignedCertWithKey",
}

// shared has the functions that are the same for all templates. Go's own that can make long text are among them, to be metered too.
var shared = sync.OnceValue(func() template.FuncMap {
	all := sprig.TxtFuncMap()
	for _, name := range leftOut {
		delete(all, name)
	}
	all["json"], all["base64"] = all["toJson"], base64Of
	all["print"], all["println"], all["printf"] = fmt.Sprint, fmt.Sprintln, printf
	all["html"], all["js"], all["urlquery"] = template.HTMLEscaper, template.JSEscaper, template.URLQueryEscaper
	all["eq"], all["ne"] = equalsAny, differs
	all["lt"] = ordered(func(order int) bool { return order < 0 })
	all["le"] = ordered(func(order int) bool { return order <= 0 })
	all["gt"] = ordered(func(order int) bool { return order > 0 })
	all["ge"] = ordered(func(order int) bool { return order >= 0 })
	return all
})

var word = regexp.MustCompile(`[A-Za-z]\w*`)

// functions returns those whose names stand in the text, each paying for its work.
func (t *Template) functions(text string) template.FuncMap {
	named := template.FuncMap{"prop": t.prop}
	for _, name := range word.FindAllString(text, -1) {
		if function := shared()[name]; function != nil && named[name] == nil {
			named[name] = t.metered(name, reflect.ValueOf(function))
		}
	}
	return named
}

// prop gives the time in milliseconds for et, a new id for snowflake, and the name itself for one that has no value.
func (t *Template) prop(name string) string {
	value, exists := t.props[name]
	switch {
	case name == "et":
		return strconv.FormatInt(time.Now().UnixMilli(), 10)
	case name == "snowflake":
		return strconv.FormatInt(nextSnowflake(), 10)
	case exists:
		return value
	}
	return name
}

var lastSnowflake atomic.Int64

// nextSnowflake returns an id in Twitter's layout, as of node 1, that is greater than all before it.
func nextSnowflake() int64 {
	const epoch, timeShift, node = 1288834974657, 22, 1 << 12
	for {
		last := lastSnowflake.Load()
		next := max(last+1, (time.Now().UnixMilli()-epoch)<<timeShift|node)
		if lastSnowflake.CompareAndSwap(last, next) {
			return next
		}
	}
}

// base64Of encodes text, the digits of a number, a boolean's word, or an object's JSON.
func base64Of(value any) (string, error) {
	var text []byte
	var err error
	switch value := value.(type) {
	case string, bool, int, int64:
		text = fmt.Append(nil, value)
	case float64:
		text = strconv.AppendFloat(nil, value, 'f', -1, 64)
	case map[string]any:
		text, err = json.Marshal(value)
	default:
		err = fmt.Errorf("it takes text, a number, a boolean or an object, and got %T", value)
	}
	return base64.StdEncoding.EncodeToString(text), err
}
