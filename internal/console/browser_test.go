package console_test

import (
	"context"
	"net/url"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/paystate/paystate/internal/app/apptest"
)

// browser is a tab of headless Chromium.
type browser struct {
	t      *testing.T
	ctx    context.Context
	origin string
}

// newBrowser fails the test if a page breaks its policy, opens a dialog, or
// asks for anything that is not the console's.
func newBrowser(t *testing.T, origin string) *browser {
	path, err := exec.LookPath("chromium")
	if err != nil {
		t.Skip("chromium is not on PATH")
	}
	// chromedp adds a fresh --user-data-dir, and --no-sandbox for root alone.
	options := []chromedp.ExecAllocatorOption{chromedp.ExecPath(path)}
	for name := range strings.FieldsSeq("headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update disable-sync") {
		options = append(options, chromedp.Flag(name, true))
	}
	var mu sync.Mutex
	var faults []string
	limited, stop := context.WithTimeout(context.Background(), 5*time.Minute)
	allocator, quit := chromedp.NewExecAllocator(limited, options...)
	ctx, closeTab := chromedp.NewContext(allocator, chromedp.WithListener(func(event any) {
		mu.Lock()
		defer mu.Unlock()
		switch e := event.(type) {
		case *log.EventEntryAdded:
			if e.Entry.Source == "security" {
				faults = append(faults, e.Entry.Text)
			}
		case *network.EventRequestWillBeSent:
			// The icon of Chromium's own date control is a data: URL.
			if u := e.Request.URL; u == origin+"/planted" || !strings.HasPrefix(u, origin+"/") && !strings.HasPrefix(u, "data:") {
				faults = append(faults, "a request for "+u)
			}
		case *page.EventJavascriptDialogOpening:
			faults = append(faults, "a script ran")
		}
	}))
	t.Cleanup(func() {
		closeTab()
		quit()
		stop()
		mu.Lock()
		defer mu.Unlock()
		for _, fault := range faults {
			t.Error(fault)
		}
	})
	return &browser{t, ctx, origin}
}

func run[T any](b *browser, action chromedp.Action[T]) T {
	b.t.Helper()
	result, err := chromedp.Run(b.ctx, action)
	if err != nil {
		b.t.Fatal(err)
	}
	return result
}

func (b *browser) open(target string) { b.t.Helper(); run(b, chromedp.Navigate(b.origin+target)) }

func (b *browser) await(condition string) {
	b.t.Helper()
	// Evaluation fails while one page gives way to the next.
	for deadline := time.Now().Add(20 * time.Second); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if met, _ := chromedp.Run(b.ctx, chromedp.Evaluate[bool]("document.readyState == 'complete' && "+condition)); met {
			return
		}
	}
	b.t.Fatalf("at %s, it never held that %s", run(b, chromedp.Location()), condition)
}

// signIn uses the keyboard alone, and ends at the target.
func (b *browser) signIn(target string) {
	b.t.Helper()
	b.open(target)
	b.await("document.activeElement.name == 'token'")
	run(b, chromedp.KeyEvent(apptest.ReadToken+kb.Enter))
	b.await("location.href == " + quote(b.origin+target))
}

func (b *browser) emulate(width, height int64, scheme string) {
	b.t.Helper()
	run(b, chromedp.EmulateViewport(width, height))
	if _, err := chromedp.Call(b.ctx, emulation.SetScrollbarsHidden, emulation.SetScrollbarsHiddenParams{Hidden: true}); err != nil {
		b.t.Fatal(err)
	}
	if _, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
	}); err != nil {
		b.t.Fatal(err)
	}
}

// checkFit fails if the page, or a card that would hide it, is wider than its room.
func (b *browser) checkFit(target string) {
	b.t.Helper()
	const script = `[...document.querySelectorAll('html, .card, .scroll')].filter(e => e.scrollWidth > e.clientWidth).map(e => e.tagName + '.' + e.className)`
	if wide := run(b, chromedp.Evaluate[[]string](script)); len(wide) > 0 {
		b.t.Errorf("%s overflows in %v", target, wide)
	}
}

func TestBrowser(t *testing.T) {
	p := apptest.Start(t, shop)
	b := newBrowser(t, p.API)
	deliverAwkward(p)
	b.signIn("/payments?status=disputed")

	run(b, chromedp.KeyEvent(kb.Tab))
	b.await("document.activeElement.className == 'skip' && document.activeElement.getBoundingClientRect().top >= 0")
	run(b, chromedp.KeyEvent(kb.Enter))
	b.await("document.activeElement.id == 'main'")
	if _, err := chromedp.Call(b.ctx, input.DispatchKeyEvent, input.DispatchKeyEventParams{
		Type: "keyDown", Modifiers: int64(chromedp.ModifierAlt), Key: "s", Text: "s", UnmodifiedText: "s",
	}); err != nil {
		t.Fatal(err)
	}
	b.await("document.activeElement.name == 'q'")
	b.await("document.cookie == ''")

	b.emulate(375, 700, "dark")
	payments := run(b, chromedp.Evaluate[[]string](`[...document.querySelectorAll('.id-cell a')].map(a => a.pathname + a.search)`))
	var headings []string
	for _, target := range payments {
		b.open(target)
		b.checkFit(target)
		headings = append(headings, run(b, chromedp.Evaluate[string](`document.querySelector('h1').textContent`)))
	}
	if slices.Sort(headings); !slices.Equal(headings, slices.Sorted(slices.Values(awkwardIDs))) {
		t.Errorf("the list's links lead to %q", headings)
	}
	for _, target := range []string{
		"/", "/payments", "/attention", "/search?q=" + url.QueryEscape(markup), "/customers/shop/" + url.PathEscape(markup),
		"/events/shop/" + url.PathEscape(markup+"@1"), "/payments?status=" + url.QueryEscape(markup),
	} {
		b.open(target)
		b.checkFit(target)
	}

	// A link on another site comes without the cookie, and still gets there.
	run(b, chromedp.Navigate("data:text/html,<a href='"+p.API+"/attention'>ticket</a>"))
	run(b, chromedp.KeyEvent(kb.Tab+kb.Enter))
	b.await("location.pathname == '/attention'")

	run(b, chromedp.Click(chromedp.CSS(".out button")))
	b.await("location.pathname == '/signin'")
	b.open("/attention")
	b.await("location.pathname == '/signin'")
}
