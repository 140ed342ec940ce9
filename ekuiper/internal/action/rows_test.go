package action

import (
	"database/sql"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rulego/rulego"
	"github.com/rulego/rulego/api/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/ekuiper/internal/props"
	"github.com/weirsql/weir/internal/testchain"
)

func TestSQLInsertsUpdatesAndDeletes(t *testing.T) {
	place := Place{Data: props.Folder(t.TempDir())}
	db, err := sql.Open("sqlite", filepath.Join(string(place.Data), "plant.db"))
	require.NoError(t, err)
	defer db.Close()
	_, err = db.Exec(`CREATE TABLE t_a (id, v DEFAULT 9); CREATE TABLE t_b (id, v)`)
	require.NoError(t, err)
	rowsOf := func(table string) (text string) {
		require.NoError(t, db.QueryRow(`SELECT coalesce(group_concat(id || '=' || coalesce(v, 'null'), ' '), '') FROM `+table).Scan(&text))
		return text
	}
	const database = `"dburl":"sqlite:plant.db",`

	run(t, "sql", database+`"table":"t_a","fields":["id","v"]`, place, `[{"id":1,"v":1,"other":0},{"id":2},{"id":3,"v":3}]`)
	assert.Equal(t, "1=1 2=null 3=3", rowsOf("t_a"))

	c := run(t, "sql", database+`"table":"t_a","rowkindField":"op","keyField":"id"`, place,
		`[{"op":"update","id":2,"v":5},{"op":"update","id":7,"v":7},{"op":"delete","id":1,"v":0},{"id":4,"v":4},{"op":"insert","id":4,"v":6},{"op":"drop","id":3}]`)
	assert.Equal(t, "2=5 3=3 4=4 4=6", rowsOf("t_a"))
	assert.Regexp(t, `^\[{"op":"drop","id":3}\] .*must be insert, update`, deadLetters(t, c))

	c = run(t, "sql", database+`"table":"t_{{.to}}","sendSingle":true,"dataField":"rows"`, place,
		`[{"to":"b","rows":[{"id":1,"v":1},{"id":2,"v":2}]},{"to":"a","rows":{"id":5}},{"to":"c","rows":{"id":0}}]`, `{"to":"a; --","rows":{"id":0}}`)
	assert.Equal(t, []string{"2=5 3=3 4=4 4=6 5=9", "1=1 2=2"}, []string{rowsOf("t_a"), rowsOf("t_b")})
	assert.Regexp(t, `^\[{"to":"c".* the table t_c.*\n.*letters, digits and underscores`, deadLetters(t, c))
}

func TestMemoryPublishesEachRowByItself(t *testing.T) {
	messages := make(chan string, 100)
	config := rulego.NewConfig()
	config.OnEnd = func(_ types.RuleContext, msg types.RuleMsg, _ error, _ string) {
		messages <- strings.TrimSpace(fmt.Sprint(msg.Type, " ", msg.GetData(), " ", msg.Metadata.GetValue("opField")))
	}
	_, err := rulego.New("subscriber", []byte(`{"ruleChain": {"id": "subscriber", "root": true}, "metadata": {
		"endpoints": [{"id": "in", "type": "endpoint/streamMemory", "routers": [{"from": {"path": "#"}, "to": {"path": "subscriber:all"}}]}],
		"nodes": [{"id": "all", "type": "msgTypeSwitch"}]}}`), types.WithConfig(config))
	require.NoError(t, err)
	defer rulego.Del("subscriber")

	for properties, want := range map[string][]string{
		`"topic":"a/${msg.t}","rowkindField":"op","keyField":"v"`: {`a/${msg.t} {"v":1,"t":"x/y"} op`, `a/${msg.t} {"v":2,"t":"z"} op`},
		`"topic":"a/{{.t}}","sendSingle":true,"fields":["v"]`:     {`a/x/y {"v":1}`, `a/z {"v":2}`},
		`"topic":"a","dataTemplate":"{\"n\":{{len .}}}"`:          {`a {"n":2}`},
	} {
		run(t, "memory", properties, Place{}, `[{"v":1,"t":"x/y"},{"v":2,"t":"z"}]`)
		for _, message := range want {
			assert.Equal(t, message, <-messages)
		}
	}

	c := run(t, "memory", `"topic":"a","sendSingle":true,"dataTemplate":"{{.t}}"`, Place{}, `[{"t":"x"},{"t":"{}"}]`)
	assert.Equal(t, "a {}", <-messages)
	assert.Regexp(t, `^\[{"t":"x"}\] .*must give JSON`, deadLetters(t, c))
	testchain.StopSoon(c)
}
