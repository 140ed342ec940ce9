//go:build !race

package console_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/rulego/rulego/api/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/host"
	"github.com/weirsql/weir/host/console"
	"github.com/weirsql/weir/host/server"
	"github.com/weirsql/weir/host/variables"
	"github.com/weirsql/weir/internal/testserver"
	_ "github.com/weirsql/weir/sinks/streamtofile"
	_ "github.com/weirsql/weir/sinks/streamtohttp"
	_ "github.com/weirsql/weir/sources/streamsimulator"
)

const (
	token    = "the-token-of-the-console-test"
	patience = time.Minute
	tick     = 40 * time.Millisecond
)

// startBrowser returns a context in which tabs can be opened. chromedp turns the sandbox off only for root.
func startBrowser(t *testing.T) context.Context {
	t.Helper()
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(testserver.Chromium(t)),
		chromedp.WindowSize(1400, 1000),
		chromedp.WSURLReadTimeout(patience),
		chromedp.DisableGPU,
		chromedp.Flag("accept-lang", "en"),
		chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
	)
	allocator, stopAllocator := chromedp.NewExecAllocator(context.WithoutCancel(t.Context()), options...)
	t.Cleanup(stopAllocator)
	// It would log each event of a newer Chromium that it does not know.
	browser, stopBrowser := chromedp.NewContext(allocator, chromedp.WithErrorf(func(string, ...any) {}))
	t.Cleanup(stopBrowser)
	require.NoError(t, chromedp.Run(browser))
	return browser
}

// user has a tab of the browser, and a server with no chains.
type user struct {
	t      *testing.T
	tab    context.Context
	url    string
	chains types.RuleEnginePool
	isDown atomic.Bool
}

// newUser fails the test at its end if a script has thrown, or the page has broken its security policy.
func newUser(t *testing.T, browser context.Context) *user {
	t.Helper()
	u := &user{t: t}
	u.startServer()
	tab, closeTab := chromedp.NewContext(browser)
	u.tab = tab

	var mutex sync.Mutex
	var faults []string
	chromedp.ListenTarget(tab, func(event any) {
		mutex.Lock()
		defer mutex.Unlock()
		switch event := event.(type) {
		case *runtime.EventExceptionThrown:
			faults = append(faults, event.ExceptionDetails.Error())
		case *log.EventEntryAdded:
			if event.Entry.Source == log.SourceSecurity {
				faults = append(faults, event.Entry.Text)
			}
		}
	})
	t.Cleanup(func() {
		closeTab()
		mutex.Lock()
		defer mutex.Unlock()
		assert.Empty(t, faults)
	})
	require.NoError(t, chromedp.Run(tab))
	return u
}

// startServer also mounts the console at /weir/, as a RuleGo-Server does.
func (u *user) startServer() {
	outcomes := host.Outcomes{Results: func([]byte) {}, Failure: func(host.Failure) {}}
	folder, err := host.OpenFolder(u.t.TempDir(), variables.Environment{}, outcomes, io.Discard)
	require.NoError(u.t, err)
	u.t.Cleanup(func() { assert.NoError(u.t, folder.Close()) })
	u.chains = folder.Pool()
	handler, err := server.New(folder, server.Options{Token: token})
	require.NoError(u.t, err)

	routes := http.NewServeMux()
	routes.Handle("/weir/", http.StripPrefix("/weir", console.Handler()))
	routes.Handle("/", handler)
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if u.isDown.Load() {
			panic(http.ErrAbortHandler) // closes the connection
		}
		routes.ServeHTTP(w, r)
	}))
	u.t.Cleanup(site.Close)
	u.url = site.URL
}

// call uses the API beside the browser. The path follows /api/v1.
func (u *user) call(method, path, body string) string {
	u.t.Helper()
	request, err := http.NewRequestWithContext(u.t.Context(), method, u.url+"/api/v1"+path, strings.NewReader(body))
	require.NoError(u.t, err)
	request.Header.Set("Authorization", "Bearer "+token)
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	require.NoError(u.t, err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	require.NoError(u.t, err)
	require.Equal(u.t, http.StatusOK, response.StatusCode, string(answer))
	return string(answer)
}

func (u *user) run(actions ...chromedp.Action) {
	u.t.Helper()
	ctx, cancel := context.WithTimeout(u.tab, patience)
	defer cancel()
	require.NoError(u.t, chromedp.Run(ctx, actions...))
}

func (u *user) open(path string) {
	u.t.Helper()
	u.run(chromedp.Navigate(u.url + path))
}

func (u *user) signIn() {
	u.t.Helper()
	u.open("/#token=" + token)
	u.sees("h1", "Overview")
}

// await evaluates an expression until it is true, and otherwise fails with the text of the page.
func (u *user) await(expression string) {
	u.t.Helper()
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	deadline := time.Now().Add(patience)
	for now := range ticker.C {
		var holds bool
		u.run(chromedp.Evaluate("Boolean("+expression+")", &holds))
		if holds {
			return
		}
		if now.After(deadline) {
			var text string
			u.run(chromedp.Evaluate("document.body.innerText", &text))
			require.FailNow(u.t, "The page never met a condition", "%s\n\nIt shows:\n%s", expression, text)
		}
	}
}

// element returns an expression for the first element that is shown, matches the selector and contains the text.
func element(selector, text string) string {
	quoted, _ := json.Marshal([]string{selector, text}) // strings always can be
	return fmt.Sprintf(`(([selector, text]) => [...document.querySelectorAll(selector)]
		.find((e) => e.checkVisibility() && (e.innerText ?? e.textContent).includes(text)))(%s)`, quoted)
}

func (u *user) sees(selector, text string) {
	u.t.Helper()
	u.await(element(selector, text))
}

func (u *user) seesNo(selector, text string) {
	u.t.Helper()
	u.await("!" + element(selector, text))
}

// press finds an element that is enabled and clicks it in one step, so that the page cannot move in between.
func (u *user) press(selector, text string) {
	u.t.Helper()
	u.await(fmt.Sprintf("((e) => e && (e.focus(), e.click(), true))(%s)", element(":is("+selector+"):not(:disabled)", text)))
}

func (u *user) click(text string) {
	u.t.Helper()
	u.press("main :is(a, button)", text)
}

// fill replaces the text of an input or of the SQL editor, as pasting does.
func (u *user) fill(selector, text string) {
	u.t.Helper()
	u.press(selector, "")
	u.run(
		input.DispatchKeyEvent(input.KeyRawDown).WithKey("a").WithCommands([]string{"selectAll"}),
		input.DispatchKeyEvent(input.KeyUp).WithKey("a"),
		chromedp.KeyEvent(kb.Backspace),
		input.InsertText(text),
	)
}

func (u *user) types(keys string) {
	u.t.Helper()
	u.run(chromedp.KeyEvent(keys))
}
