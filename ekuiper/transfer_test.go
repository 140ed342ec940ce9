package ekuiper

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/internal/testchain"
)

func TestEachExportImports(t *testing.T) {
	t.Parallel()
	from := newSite(t)
	from.declare(pushed("demo"))
	from.declare(pushed("unused"))
	from.do("POST /config/uploads", object{"name": "a.txt", "content": "text"})
	from.do("POST /schemas/protobuf", object{"name": "p", "content": `syntax = "proto3";`})
	from.do("POST /rules", from.rule("r", "SELECT a FROM demo"))
	for _, form := range []struct{ export, imports, answer, streams, schemas string }{
		{"POST /ruleset/export", "POST /ruleset/import", "imported 2 streams, 0 tables and 1 rules", `["demo","unused"]`, "[]"},
		{"GET /data/export", "POST /data/import", `"ErrorMsg":""`, `["demo","unused"]`, `["p"]`},
		{"POST /data/export", "POST /data/import?partial=1", `"ErrorMsg":""`, `["demo"]`, "[]"},
		{"GET /v2/data/export", "POST /v2/data/import", "success", `["demo","unused"]`, `["p"]`},
	} {
		to := newSite(t)
		assert.Contains(t, to.do(form.imports, object{"content": from.do(form.export, `["r"]`)}), form.answer)
		to.restart()
		assert.Equal(t, form.streams+form.schemas, to.do("GET /streams")+to.do("GET /schemas/protobuf"), form.export)
		if form.export != "POST /ruleset/export" {
			assert.Equal(t, "text", to.read(to.data("uploads/a.txt")))
		}
		to.push("demo", `{"a":1}`)
		from.expect("r", `{"a":1}`)
	}
}

func TestAnImportIsCheckedWholeBeforeItErases(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.declare(pushed("demo"))
	s.do("POST /config/uploads", object{"name": "a.txt", "content": "old"})
	s.do("POST /rules", s.rule("kept", counting))
	s.do("POST /rules", s.rule("erased", counting))
	s.push("demo", "{}")
	rules := object{"kept": s.rule("kept", counting), "new": s.rule("new", counting), "bad": s.rule("bad", "SELECT * FROM none")}
	document := func() object {
		uploads := object{"a.txt": object{"name": "a.txt", "content": "new"}}
		return object{"content": textOf(object{"streams": object{"demo": pushed("demo")}, "rules": rules, "uploads": uploads})}
	}
	s.refuses("POST /data/import", document(), http.StatusBadRequest, "fail to get stream none")
	s.refuses("POST /data/import", object{"content": "{"}, http.StatusBadRequest, "not valid JSON")
	s.restart()
	assert.Equal(t, []string{"erased", "kept"}, s.chains())
	assert.Equal(t, "old", s.read(s.data("uploads/a.txt")))
	assert.Contains(t, s.get("/data/import/status")["rules"], "bad")

	s.refuses("POST /data/import?partial=1", document(), http.StatusBadRequest, "fail to get stream none")
	assert.Equal(t, []string{"erased", "kept", "new"}, s.chains())

	delete(rules, "bad")
	s.do("POST /data/import", document())
	assert.Equal(t, []string{"kept", "new"}, s.chains())
	assert.Empty(t, s.get("/data/import/status")["rules"])
	s.push("demo", "{}")
	s.expect("kept", `{"n":2}`)
}

func TestImportsInTheBackground(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	start := func(request object) string {
		var task struct{ ID string }
		require.NoError(t, json.Unmarshal([]byte(s.do("POST /async/data/import", request)), &task))
		return "/async/task/" + task.ID
	}
	ends := func(task, status string) {
		testchain.Await(t, func() bool { return s.get(task)["status"] != taskRuns })
		assert.Equal(t, status, s.get(task)["status"])
	}
	done := start(object{"content": textOf(object{"streams": object{"demo": pushed("demo")}})})
	ends(done, "finish")
	ends(start(object{"content": "{"}), "error")
	silent := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
	defer silent.Close()
	waiting := start(object{"file": silent.URL})
	s.do("POST " + waiting + "/cancel")
	ends(waiting, "cancel")
	s.restart()
	ends(done, "finish")
	assert.Equal(t, `["demo"]`, s.do("GET /streams"))
}
