package engine_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/weirsql/weir/engine"
)

// upgrades are queries whose names or keys mean more than they did when format 1 was written.
// Each has a snapshot of that format, taken after the rows in before.
var upgrades = map[string]struct {
	sql                 string
	before, after, want []string
}{
	"bare-names": {
		"SELECT a.k, b.y, x * 2 AS u, hum, o.p, lag(x) OVER (ORDER BY ts) AS l FROM a LEFT JOIN b WITHIN 5 SECONDS ON a.k = b.k WHERE u IS NULL OR u > 2 WITH (TIMESTAMP='ts')",
		[]string{`@b {"k":1,"y":"old","hum":40,"ts":1}`, `@a {"k":1,"x":2,"o":{"p":1},"ts":2}`, `@a {"k":2,"x":3,"ts":3}`},
		[]string{`@b {"k":2,"y":"new","hum":50,"ts":4}`, `@a {"k":1,"x":4,"o.p":2,"ts":5}`},
		[]string{
			`<f {"k":1,"y":"old","u":4,"hum":null,"o.p":1,"l":null}`,
			`<f {"k":2,"y":"new","u":6,"hum":50,"o.p":null,"l":2}`,
			`<f {"k":1,"y":"old","u":8,"hum":null,"o.p":2,"l":3}`,
		},
	},
	"window-aliases": {
		"SELECT v * 2 AS u, sum(v) AS s, s + 1 AS more, max(u) AS top FROM s WHERE u IS NULL OR u > 2 GROUP BY TumblingWindow('1s') WITH (TIMESTAMP='ts')",
		[]string{`{"v":1,"ts":1}`},
		[]string{`{"v":1,"ts":2}`, `{"v":3,"ts":3}`},
		[]string{`<f {"u":2,"s":4,"more":5,"top":6}`},
	},
	"analytic-aliases": {
		"SELECT latest(w) AS w, v - lag(v) AS rise, increase(v) AS i FROM s WHERE rise IS NULL OR rise > -100",
		[]string{`{"v":100,"w":"kept"}`},
		[]string{`{"v":99}`, `{"v":101}`},
		[]string{`< {"w":"kept","rise":-1,"i":0}`, `< {"w":"kept","rise":2,"i":1}`},
	},
	"alias-in-a-call": {
		"SELECT latest(v) AS last, max(w) OVER () AS top FROM s WHERE coalesce(sum(top) OVER (), 0) + acc_count(v) > 1 AND lag(v) = 1",
		[]string{`{"v":1,"w":7}`},
		[]string{`{"w":2}`},
		[]string{`< {"last":1,"top":7}`},
	},
	"pattern-aliases": {
		"SELECT n * 2 AS twice FROM s MATCH_RECOGNIZE (ORDER BY ts MEASURES sum(v) AS n PATTERN (A A)) WHERE twice IS NULL OR twice > 4",
		[]string{`{"v":2,"ts":1}`},
		[]string{`{"v":1,"ts":2}`, `{"v":1,"ts":3}`, `{"v":1,"ts":4}`},
		[]string{`< {"twice":6}`},
	},
	"join-keys": {
		"SELECT b.v, m.w FROM a JOIN b WITHIN 5 SECONDS ON a.k = b.k LEFT JOIN m ON a.k = m.k",
		[]string{`@b {"k":"true","v":1}`, `@b {"k":"true","v":2}`, `@b {"k":true,"v":3}`, `@b {"k":"7\n","v":4}`, `@m {"k":"true","w":5}`},
		[]string{`@a {"k":"true"}`, `@a {"k":7}`},
		[]string{`< {"v":1,"w":5}`, `< {"v":2,"w":5}`, `< {"v":3,"w":5}`, `< {"v":4,"w":null}`},
	},
}

func TestStateOfFormat1OpensWhereNamesMeanMore(t *testing.T) {
	for name, upgrade := range upgrades {
		t.Run(name, func(t *testing.T) {
			d := newDriver(t, upgrade.sql, engine.Limits{}, restoring, engine.WithStreamTable("m", "k"))
			d.restoreStored("../testdata/snapshots/format1-names/" + name + ".bin")
			d.push(upgrade.after...)
			d.flush()
			assert.Equal(t, upgrade.want, d.events)
		})
	}
}

func TestQualifyingANameKeepsTheStateButNotThePipeline(t *testing.T) {
	const from = " FROM a JOIN b WITHIN 5 SECONDS ON a.k = b.k"
	d := newDriver(t, "SELECT x, y"+from, engine.Limits{}, straight)
	d.push(`@b {"k":1,"x":1,"y":2}`)
	edited := compile(t, "SELECT a.x, y"+from)
	assert.Equal(t, d.query.Fingerprint(), edited.Fingerprint())
	assert.False(t, d.query.Interchangeable(edited))
	assert.True(t, edited.Interchangeable(compile(t, "select a.x,  y"+from)))

	d.query = edited
	d.restore()
	d.push(`@a {"k":1}`)
	assert.Equal(t, []string{`< {"x":null,"y":2}`}, d.events)
}
