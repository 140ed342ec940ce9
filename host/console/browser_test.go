//go:build !race

package console_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const sqlEditor = ".editable .cm-content"

// TestInChromium shares one browser, whose start is the dearest part. Each scenario has a tab and a server of its own.
func TestInChromium(t *testing.T) {
	browser := startBrowser(t)
	for name, scenario := range map[string]func(*user){
		"sign in, and be cut off":          signInAndBeCutOff,
		"make a rule and watch it":         makeARuleAndWatchIt,
		"break, mend and edit a query":     breakMendAndEditAQuery,
		"send a dead letter again":         sendADeadLetterAgain,
		"rows stay as they were":           rowsStayAsTheyWere,
		"see who holds each key group":     seeWhoHoldsEachKeyGroup,
		"see a late row in the playground": seeALateRowInThePlayground,
	} {
		t.Run(name, func(t *testing.T) { scenario(newUser(t, browser)) })
	}
}

// addChain saves the chain "plant", whose one node "query" has keys that no form knows.
func (u *user) addChain(nodeType, sql string) {
	u.t.Helper()
	u.call(http.MethodPost, "/rules/plant", fmt.Sprintf(`{
		"ruleChain": {"id": "plant", "name": "The plant", "additionalInfo": {"owner": "night shift"}},
		"metadata": {"nodes": [{"id": "query", "type": %q, "additionalInfo": {"layoutX": 480}, "configuration": {"sql": %q}}]}
	}`, nodeType, sql))
}

func (u *user) send(row string) {
	u.t.Helper()
	u.call(http.MethodPost, "/rules/plant/execute/reading", row)
}

func signInAndBeCutOff(u *user) {
	u.open("/weir/")
	u.fill("[name=token]", "wrong")
	u.types(kb.Enter)
	u.sees("[role=alert]", "did not accept that token")
	u.fill("[name=token]", token)
	u.types(kb.Enter)
	u.sees(".empty", "No chain yet")
	u.press("[aria-label='Sign out']", "")
	u.sees("h1", "Sign in")

	u.signIn()
	u.await(`location.hash === "#/" && !navigation.entries().some((entry) => entry.url?.includes("token"))`)

	u.isDown.Store(true)
	u.sees("[role=alert]", "Cut off from the server")
	u.isDown.Store(false)
	u.addChain("x/streamTransform", "SELECT celsius FROM stream")
	u.sees(".chains", "No row has arrived yet.")
	u.seesNo("[role=alert]", "")

	u.press("button", "中文")
	u.sees(".chains", "尚未收到任何数据。")
}

func makeARuleAndWatchIt(u *user) {
	file := filepath.Join(u.t.TempDir(), "out.jsonl")
	u.signIn()
	u.click("New rule")
	u.fill("[name=id]", "warm")
	u.fill("[name=devices]", "1")
	u.click("Add a sink")
	u.fill("[name=path]", file)
	// The first query has a window. This one needs another type of node, whose results leave by another relation.
	u.fill(sqlEditor, "SELECT upper(deviceId) AS device, temperature FROM stream")
	u.sees(".trial td", "D1")
	u.click("Save")

	u.sees(".box", "x/streamTransform")
	u.sees(".node td", "D1")
	u.sees(".plot .u-legend", "D1")
	require.EventuallyWithT(u.t, func(t *assert.CollectT) {
		written, _ := os.ReadFile(file) // it may not be there yet
		assert.Contains(t, string(written), `{"device":"D1","temperature":`)
	}, patience, tick)

	u.click("Disable")
	u.sees(".page-head", "Disabled")
	u.click("Enable")
	u.sees(".page-head", "Disable")
	u.seesNo(".page-head", "Disabled")
	u.click("Delete")
	u.press("dialog button", "Delete")
	u.sees(".empty", "No chain yet")
}

func breakMendAndEditAQuery(u *user) {
	const rest = " FROM stream GROUP BY device, TumblingWindow('1h') WITH (TIMESTAMP = 'ts')"
	u.addChain("x/streamAggregator", "SELECT device, sum(litres) AS total"+rest)
	u.send(`{"device": "pump", "ts": 1740816000000, "litres": 700}`)
	u.send(`{"device": "pump", "ts": 1740816000000, "litres": 77}`)
	u.signIn()
	u.click("The plant")
	u.sees(".node td", "777")

	u.click("Edit")
	u.fill(sqlEditor, "SELECT device, '🌊' AS sign, summ(litres) AS total"+rest)
	u.await(`document.querySelector(".cm-lintRange-error")?.textContent.startsWith("summ")`)
	u.sees(".verdict [role=alert]", "summ")
	u.sees("button:disabled", "Save")

	u.fill(sqlEditor, "SELECT device, sum(litres) AS total, max(litr")
	u.types("e")
	u.sees(".cm-tooltip-autocomplete [aria-selected]", "litres")
	u.fill(sqlEditor, "SELECT device, sum(litres) AS total, max(litres) AS most"+rest)
	u.seesNo(".cm-lintRange-error", "")
	u.sees(".trial", "on 2 recent rows")
	u.sees(".trial td", "700")
	u.sees(".changes p:has(.good)", "sum(litres)")
	u.sees(".changes p:has(.idle)", "max(litres)")
	u.call(http.MethodPost, "/rules/plant/config/vars", `{"shift": "day"}`)
	u.click("Save")
	u.sees(".verdict [role=alert]", "changed since you opened it")
	u.click("Save")

	u.sees(".node .editor", "AS most")
	u.send(`{"device": "pump", "ts": 1740816000000, "litres": 5}`)
	u.sees(".node tr", "pump\t782\tnull")
	saved := u.call(http.MethodGet, "/rules/plant", "")
	assert.Contains(u.t, saved, "night shift")
	assert.Contains(u.t, saved, "layoutX")

	u.click("Reset")
	u.press("dialog button", "Reset")
	u.sees(".empty", "holds no rows")

	u.click("Edit")
	u.click("JSON")
	u.await(`document.querySelector("[name=json]")?.value.includes("night shift")`)
	u.fill("[name=json]", `{"ruleChain": `)
	u.sees(".verdict [role=alert]", "This is not JSON")
	u.fill("[name=json]", strings.Replace(u.call(http.MethodGet, "/rules/plant", ""), "The plant", "The mill", 1))
	u.click("Forms")
	u.click("Save")
	u.sees("h1", "The mill")
}

func sendADeadLetterAgain(u *user) {
	var isMended atomic.Bool
	var taken atomic.Value
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !isMended.Load() {
			http.Error(w, "no such device", http.StatusUnprocessableEntity)
			return
		}
		body, _ := io.ReadAll(r.Body) // a part would fail the test
		taken.Store(string(body))
	}))
	u.t.Cleanup(receiver.Close)
	u.call(http.MethodPost, "/rules/plant", fmt.Sprintf(`{"ruleChain": {"id": "plant"}, "metadata": {
		"nodes": [
			{"id": "query", "type": "x/streamAggregator", "configuration": {"sql": "SELECT device FROM stream GROUP BY device, CountingWindow(1)"}},
			{"id": "post", "type": "x/streamToHttp", "configuration": {"url": %q}}
		],
		"connections": [{"fromId": "query", "toId": "post", "type": "stream_event"}]
	}}`, receiver.URL))
	u.send(`{"device": "<b>pump</b>"}`)
	u.signIn()
	u.sees(".chains", "dead letters")
	u.click("plant")
	u.click("Show")
	u.sees("[role=tabpanel] td", "422")
	u.sees("[role=tabpanel] td", `"<b>pump</b>"`)

	isMended.Store(true)
	u.click("Send all again")
	u.sees(".empty", "No dead letters")
	require.EventuallyWithT(u.t, func(t *assert.CollectT) {
		assert.Contains(t, fmt.Sprint(taken.Load()), "pump")
	}, patience, tick)
}

func rowsStayAsTheyWere(u *user) {
	const markup = `<img src=x onerror=alert(1)>`
	const row = `{"note": "` + markup + `", "serial": 9007199254740993, "n": 1}`
	u.addChain("x/streamAggregator", "SELECT note, serial, sum(n) AS n FROM stream GROUP BY note, serial, SessionWindow('1h')")
	u.send(row)
	u.signIn()
	u.click("The plant")
	u.sees(".node tr", markup+"\t9007199254740993")
	u.sees(".u-legend", markup)
	u.seesNo("main img", "")

	// The arrow keys move between the tabs.
	u.press("[role=tab]", "Rows")
	u.types(kb.ArrowRight)
	u.sees(".empty", "Listening")
	// The tap shows only rows that come after its first request.
	require.Eventually(u.t, func() bool {
		var isShown bool
		u.send(row)
		u.run(chromedp.Evaluate("Boolean("+element("[role=tabpanel] td", markup)+")", &isShown))
		return isShown
	}, patience, tick)
	u.seesNo("main img", "")

	u.click("Open in the playground")
	u.sees(".results tr", markup+"\t9007199254740993")
	u.seesNo("main img", "")
}

func seeALateRowInThePlayground(u *user) {
	file := filepath.Join(u.t.TempDir(), "rows.csv")
	rows := "ts,v\n2026-01-01T00:00:01Z,20\n2026-01-01T00:00:02Z,3\n2026-01-01T00:00:15Z,400\n2026-01-01T00:00:03Z,5000\n"
	require.NoError(u.t, os.WriteFile(file, []byte(rows), 0o600))
	u.signIn()
	u.click("Try SQL in the playground")
	u.fill(sqlEditor, "SELECT sum(v) AS total FROM stream GROUP BY TumblingWindow('10s') WITH (TIMESTAMP = 'ts', MAXOUTOFORDERNESS = '1s')")
	u.run(chromedp.SetUploadFiles("[type=file]", []string{file}, chromedp.ByQuery))
	u.sees(".results td:first-child", "400")
	u.await(`document.querySelector(".results td").textContent === "23"`)
	u.await(`document.querySelectorAll(".timeline .window").length === 2 && document.querySelectorAll(".timeline .late").length === 1`)

	u.press("[aria-label='Step through the rows']", "")
	u.types(kb.ArrowLeft)
	u.sees(".caption", "Row 4 · its time 00:00:03 · watermark 00:00:14 · Came after the watermark had passed it")

	u.click("gone offline")
	u.sees(".results tr", "fan\ttrue\t2026-01-01T00:02:00Z")
}
