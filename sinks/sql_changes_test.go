package sinks

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/rulego/rulego/api/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir"
	"github.com/weirsql/weir/internal/testchain"
)

func (d *database) checkLiveTable(t *testing.T) {
	takeAway, bringBack := d.takeAway, d.bringBack
	if d.keys["driver"] == "sqlite" { // whose folder exists by now
		folder := filepath.Dir(d.keys["dsn"].(string))
		takeAway = func() {
			require.NoError(t, os.Rename(folder, folder+".away"))
			d.takeAway()
		}
		bringBack = func() {
			d.bringBack()
			require.NoError(t, os.Rename(folder+".away", folder))
		}
	}
	checkFollowing(t, d.sink("followed", keys{"createTable": true}), takeAway, bringBack, func() []string {
		return d.rows(t, "SELECT * FROM followed ORDER BY site, device")
	})
}

func (d *database) checkOrderOfChanges(t *testing.T) {
	c := testchain.Start(t, d.sink("ordered", keys{"createTable": true, "key": "k", "followChanges": "always"}))
	var upserts, deletes []string
	for k := range 250 { // which is more than one statement deletes
		upserts = append(upserts, fmt.Sprintf(`{"k":"%d'","v":0}`, k))
		deletes = append(deletes, fmt.Sprintf(`{"k":"%d'","_op":"delete"}`, k))
	}
	for _, payload := range []string{arrayOf(upserts...), arrayOf(deletes[1:]...), arrayOf(
		`{"k":"a","v":1}`, `{"k":"a","_op":"delete"}`, `{"k":"a","v":2}`,
		`{"k":"b","_op":"delete"}`, `{"k":"b","v":3}`, `{"k":"b","_op":"delete"}`,
		`{"k":"x' OR 'a' = 'a","_op":"delete"}`,
	)} {
		require.Equal(t, types.Success, c.Send(payload).Relation, c.Log())
	}
	assert.Equal(t, []string{"0' 0", "a 2"}, d.rows(t, "SELECT * FROM ordered ORDER BY v"))

	assert.Equal(t, types.Success, c.Send(`[{"k":7,"v":4},{"k":"7","v":5}]`).Relation)
	assert.Equal(t, []string{"5"}, d.rows(t, "SELECT v FROM ordered WHERE k = '7'"), "the column holds both keys as one")
}

func (d *database) checkRefusedChanges(t *testing.T) {
	d.run(t, "CREATE TABLE bounded (device INTEGER PRIMARY KEY, v INTEGER CHECK (v < 10))")
	sink := d.sink("bounded", keys{"linger": "1h"}) // so that they are one batch
	c := testchain.Start(t, live(byDevice), sink)
	c.Send(arrayOf(`{"device":0,"v":1}`, `{"device":1,"v":1}`, `{"device":1,"v":0}`, `{"device":1,"v":2}`, `{"device":1,"v":10}`,
		`{"v":3}`, `{"device":[1],"v":3}`, `{"device":"pump","v":4}`, `{"device":"pump","v":0}`))
	weir.Drain(c)
	assert.Equal(t, []string{"0 1", "1 2"}, d.rows(t, "SELECT * FROM bounded ORDER BY device"))
	letters := fmt.Sprint(deadLetters(t, c))
	assert.Contains(t, letters, `[{"device":1,"v":10,"_op":"upsert"}]`)
	assert.Contains(t, letters, `[{"device":null,"v":3,"_op":"upsert"}] the row has no value for "device", which is in the live table's key`)
	assert.Contains(t, letters, `[{"device":[1],"v":3,"_op":"upsert"}] the row has an array or an object`)
}

func (d *database) checkWholeRows(t *testing.T) {
	serial := map[any]string{"sqlite": "INTEGER", "postgres": "SERIAL", "mysql": "INTEGER AUTO_INCREMENT"}[d.keys["driver"]]
	d.run(t, "CREATE TABLE whole (id "+serial+" PRIMARY KEY, device VARCHAR(9) UNIQUE, v INTEGER, w INTEGER, note VARCHAR(9) DEFAULT 'none')")
	const newest = "SELECT * FROM s QUALIFY row_number() OVER (PARTITION BY device ORDER BY now() DESC) = 1 EMIT CHANGES"
	deliver(t, testchain.Start(t, live(newest), d.sink("whole", nil)), `{"device":"a","v":1,"w":1,"note":"x"}`, `{"device":"a","v":1,"w":2}`)
	deliver(t, testchain.Start(t, live(newest), d.sink("whole", nil)), `{"device":"a","v":2}`)
	assert.Equal(t, []string{"1 a 2 NULL none"}, d.rows(t, "SELECT * FROM whole"))

	d.run(t, "UPDATE whole SET note = 'mine'")
	deliver(t, testchain.Start(t, live(newest), d.sink("whole", keys{"columns": "device, v, w"})), `{"device":"a","w":3}`)
	assert.Equal(t, []string{"1 a NULL 3 mine"}, d.rows(t, "SELECT * FROM whole"))
	deliver(t, testchain.Start(t, live(byDevice), d.sink("whole", nil)), `{"device":"a","v":4}`)
	assert.Equal(t, []string{"1 a 4 3 mine"}, d.rows(t, "SELECT * FROM whole"), "a query that names its columns writes only those")
}

func (d *database) checkOnlyRow(t *testing.T) {
	c := testchain.Start(t, live(onlyRow), d.sink("single", keys{"createTable": true}))
	deliver(t, c, `{"v":1}`, `{"v":2}`)
	assert.Equal(t, []string{"2"}, d.rows(t, "SELECT * FROM single"))
	deliver(t, c, `{"v":0}`)
	assert.Empty(t, d.rows(t, "SELECT * FROM single"))

	d.run(t, "INSERT INTO single VALUES (7), (8)")
	c.Send(`{"v":3}`)
	c.AwaitLog("the database's has several")
	assert.Equal(t, []string{"7", "8"}, d.rows(t, "SELECT * FROM single ORDER BY v"))
	d.run(t, "DELETE FROM single")
	awaitDelivery(t, c)
	assert.Equal(t, []string{"3"}, d.rows(t, "SELECT * FROM single"))
}

func (d *database) checkUniqueKey(t *testing.T) {
	d.run(t, "CREATE TABLE loose (site INTEGER, device INTEGER UNIQUE, v INTEGER)")
	c := testchain.Start(t, live(latest), d.sink("loose", nil))
	c.Send(`[{"site":1,"device":1,"v":1},{"site":1,"device":1,"v":2}]`)
	c.AwaitLog(`an upsert by the key ["site" "device"]`)
	d.run(t, "CREATE UNIQUE INDEX loose_key ON loose (device, site)")
	awaitDelivery(t, c)
	assert.Equal(t, []string{"1 1 2"}, d.rows(t, "SELECT * FROM loose"))
}

func TestATableThatOnlyGrowsIsAddedTo(t *testing.T) {
	d := openDatabase(t, "sqlite")
	deliver(t, testchain.Start(t, live(growing), d.sink("t", keys{"createTable": true, "batchSize": 10})), `[{"v":1},{"v":1}]`)
	assert.Equal(t, []string{"1", "1"}, d.rows(t, "SELECT * FROM t"))
}

func TestASinksOwnKeyTakesThePlaceOfTheQuerys(t *testing.T) {
	d := openDatabase(t, "sqlite")
	c := testchain.Start(t, live(keyless), d.sink("t", keys{"createTable": true, "key": "v"}))
	deliver(t, c, `{"device":"a","v":1}`, `{"device":"b","v":2}`, `{"device":"a","v":3}`)
	assert.Equal(t, []string{"2", "3"}, d.rows(t, "SELECT * FROM t ORDER BY v"))
}

func TestAfterAnEditOfTheKeyChangesWaitForATableWithThatKey(t *testing.T) {
	d := openDatabase(t, "sqlite")
	sink := d.sink("t", keys{"createTable": true})
	c := testchain.Start(t, live(byDevice), sink)
	deliver(t, c, `{"site":"x","device":"a","v":1}`)
	require.NoError(t, c.ReloadSelf(testchain.DSL(t, live(latest), sink)))
	testchain.Await(t, func() bool { return len(d.rows(t, "SELECT * FROM t")) == 0 }, "the delete by the former key")
	c.Send(`{"site":"y","device":"b","v":2}`)
	c.AwaitLog(`an upsert by the key ["site" "device"]`)
	assert.Empty(t, d.rows(t, "SELECT * FROM t"))
	d.run(t, "DROP TABLE t")
	awaitDelivery(t, c)
	assert.Equal(t, []string{"y b 2"}, d.rows(t, "SELECT * FROM t"))
}

func TestADeleteThatIsSentAgainAsADeadLetterStillDeletes(t *testing.T) {
	d := openDatabase(t, "sqlite")
	c := testchain.Start(t, live(byDevice), d.sink("t", keys{"createTable": true}))
	deliver(t, c, threeReadings[:2]...)
	d.run(t, "CREATE TRIGGER keep BEFORE DELETE ON t BEGIN SELECT RAISE(ABORT, 'in use'); END")
	deliver(t, c, threeReadings[2])
	require.Len(t, deadLetters(t, c), 1)
	d.run(t, "DROP TRIGGER keep")
	weir.ResendDeadLetters(c)
	testchain.Await(t, func() bool { return len(d.rows(t, "SELECT * FROM t")) == 1 }, "the delete")
	assert.Equal(t, []string{"b 2"}, d.rows(t, "SELECT * FROM t"))
}
