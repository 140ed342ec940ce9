package ekuiper

import (
	"fmt"
	"testing"

	"github.com/rulego/rulego/api/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/ekuiper/migrate"
	"github.com/weirsql/weir/host"
	"github.com/weirsql/weir/internal/testchain"
)

func inMemory(name string) string {
	return fmt.Sprintf(`CREATE STREAM %s () WITH (TYPE="memory", DATASOURCE="%[1]s")`, name)
}

func toMemory(topic string) []object { return []object{{"memory": object{"topic": topic}}} }

func TestNumbersKeepTheirTypesFromRuleToRule(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.declare(pushed("demo"))
	s.declare(`CREATE STREAM typed (n BIGINT, f FLOAT, o STRUCT(n BIGINT, f FLOAT), l ARRAY(BIGINT)) WITH (TYPE="httppush", DATASOURCE="/typed")`)
	s.declare(`CREATE STREAM strict (f BIGINT) WITH (TYPE="memory", DATASOURCE="first", STRICT_VALIDATION="true")`)
	s.declare(inMemory("first"))
	s.declare(inMemory("second"))
	s.do("POST /rules", s.rule("halves", "SELECT n / 2 AS n, f / 2 AS f, o.n / 2 AS inner_n, o.f / 2 AS inner_f, l[0] / 2 AS l, id FROM second"))
	s.do("POST /rules", s.rule("relay", "SELECT * EXCEPT(x) FROM first GROUP BY COUNTWINDOW(1)", "actions", toMemory("second")))
	s.do("POST /rules", s.rule("strict", "SELECT f / 2 AS f FROM strict"))
	const row, floats = `{"n":7,"f":7,"o":{"n":7,"f":7},"l":[7]}`, `{"n":3.5,"f":3.5,"inner_n":3.5,"inner_f":3.5,"l":3.5}`
	for _, first := range []struct{ stream, sql, want string }{
		{"demo", "SELECT * FROM demo", floats},
		{"typed", "SELECT * FROM typed", `{"n":3,"f":3.5,"inner_n":3,"inner_f":3.5,"l":3}`},
		{"demo", "SELECT cast(n, 'bigint') AS n, f, o FROM demo", `{"n":3,"f":3.5,"inner_n":3.5,"inner_f":3.5}`},
		{"typed", "SELECT count(*) * 7 AS n, avg(f) AS f, collect(typed.n) AS l FROM typed GROUP BY COUNTWINDOW(1)", `{"n":3,"f":3.5,"l":3}`},
	} {
		s.do("PUT /rules/first", s.rule("first", first.sql, "actions", toMemory("first")))
		s.push(first.stream, row)
		s.expect("halves", first.want)
		s.expect("strict", `{"f":3}`)
	}

	s.do("PUT /rules/first", s.rule("first", "SELECT * FROM typed", "actions", []object{{"memory": object{"topic": "first", "sendSingle": true, "dataTemplate": "{{json .}}"}}}))
	s.push("typed", row)
	s.expect("halves", floats)

	actions := append(toMemory("first"), s.rule("plain", "")["actions"].([]object)[0],
		object{"rest": object{"url": s.peer.URL + "/text", "method": "POST", "sendSingle": true, "dataTemplate": "{{.f}} {{.id}}"}})
	s.do("PUT /rules/first", s.rule("first", "SELECT * FROM demo", "actions", actions))
	s.push("demo", `{"f":7000001,"id":9007199254740993}`)
	assert.Equal(t, []string{`{"f":3500000.5,"id":9007199254740993}`}, s.take("halves", 1))
	assert.Equal(t, []string{`{"f":7000001,"id":9007199254740993}`}, s.take("plain", 1), "other sinks show no marks")
	assert.Equal(t, []string{"7000001 9007199254740993"}, s.take("text", 1))
}

func TestNumbersKeepTheirTypesThroughARestart(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.declare(pushed("demo"))
	s.declare(inMemory("counts"))
	s.do("POST /rules", s.rule("halves", "SELECT n / 2 AS n, f / 2 AS f FROM counts GROUP BY COUNTWINDOW(2)"))
	s.do("POST /rules", s.rule("first", "SELECT count(*) AS n, sum(f) AS f FROM demo GROUP BY COUNTWINDOW(3)", "actions", toMemory("counts")))
	s.push("demo", `[{"f":1},{"f":1},{"f":1},{"f":1}]`)
	testchain.Await(t, func() bool { return s.get("/rules/halves/status")["op_2_window_0_records_in_total"] == 1.0 })
	s.restart()
	s.push("demo", `[{"f":2},{"f":2}]`)
	s.expect("halves", `{"n":1,"f":1.5}`, `{"n":1,"f":2.5}`)
}

func TestImportedChainsFillAMemoryTableAsTheAPIDoes(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	export := object{
		"streams": object{"demo": pushed("demo"), "changes": pushed("changes")},
		"tables":  object{"names": `CREATE TABLE names () WITH (TYPE="memory", DATASOURCE="names", KIND="lookup", KEY="id")`},
		"rules": object{
			"fill": s.rule("fill", "SELECT * FROM changes", "actions", []object{{"memory": object{"topic": "names", "rowkindField": "op", "keyField": "id"}}}),
			"join": s.rule("join", "SELECT demo.id, names.name FROM demo LEFT JOIN names ON demo.id = names.id", "triggered", false),
		},
	}
	plan, err := migrate.Prepare([]byte(textOf(export)), s.dir, migrate.Options{PushAddress: s.options.PushAddress})
	require.NoError(t, err)
	require.Empty(t, plan.Losses)
	require.NoError(t, plan.Write())
	s.restart()
	require.Equal(t, []string{"fill", "join (off)", "table--names"}, s.chains())

	s.push("changes", `[{"id":1,"name":"a"},{"id":2,"name":"b"},{"id":2,"name":"c"},{"id":1,"op":"delete"}]`)
	testchain.Await(t, func() bool { return host.SourcesOf(s.folder.Pool(), "table--names")[0].Taken == 4 })
	require.NoError(t, s.folder.Change("join", func(chain *types.RuleChain) error {
		chain.RuleChain.Disabled = false
		return nil
	}))
	s.push("demo", `[{"id":1},{"id":2}]`)
	s.expect("join", `{"id":1}`, `{"id":2,"name":"c"}`)
}
