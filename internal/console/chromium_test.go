package console_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"
)

// patience is long, since CI runs with the race detector on two cores.
const patience = 4 * time.Minute

func findChromium(t *testing.T) string {
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	t.Skip("skipping the console's browser tests: no chromium, chromium-browser or google-chrome on PATH")
	return ""
}

// A browser is a Chromium of its own. Any script error or breach of the content policy fails the test.
type browser struct {
	t   *testing.T
	ctx context.Context
	url string
}

func newBrowser(t *testing.T, chromium, baseURL string) *browser {
	options := []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(chromium), chromedp.WSURLReadTimeout(patience), chromedp.WindowSize(1360, 900),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0),
	}
	for _, flag := range []string{
		"headless", "disable-gpu", "disable-quic", "no-first-run", "disable-background-networking",
		"disable-component-update", "disable-sync", "disable-dev-shm-usage", "hide-scrollbars",
	} {
		options = append(options, chromedp.Flag(flag, true))
	}
	ctx, expire := context.WithTimeout(context.Background(), patience)
	ctx, quit := chromedp.NewExecAllocator(ctx, options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	messages := chromedp.Console(ctx)
	var reading sync.WaitGroup
	reading.Go(func() {
		for message, err := range messages {
			if err != nil {
				return
			}
			if message.IsException() || message.Source == "security" {
				t.Errorf("the browser complains: %s", message)
			}
		}
	})
	t.Cleanup(func() {
		closeTab()
		quit()
		expire()
		reading.Wait()
	})
	return &browser{t, ctx, baseURL + "/console"}
}

func (b *browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	require.NoError(b.t, chromedp.Do(b.ctx, steps...))
}

// load takes a step that leads to a new page, and checks that page's status.
func (b *browser) load(status int64, step chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	reply, err := chromedp.RunResponse(b.ctx, step)
	require.NoError(b.t, err)
	require.EqualValues(b.t, status, reply.Status, reply.URL)
}

func (b *browser) open(path string) {
	b.t.Helper()
	b.load(200, chromedp.Navigate(b.url+path))
}

func (b *browser) follow(selector chromedp.CSS) {
	b.t.Helper()
	b.load(200, chromedp.Click(selector))
}

func (b *browser) fill(selector chromedp.CSS, text string) {
	b.t.Helper()
	b.do(chromedp.SendKeys(selector, text))
}

func (b *browser) signIn(token string) {
	b.t.Helper()
	b.open("")
	b.fill("#token", token)
	b.follow("button")
}

func (b *browser) text(selector chromedp.CSS) string {
	b.t.Helper()
	return evaluate[string](b, fmt.Sprintf("document.querySelector(%q).innerText", selector))
}

func evaluate[T any](b *browser, expression string) T {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](expression))
	require.NoError(b.t, err)
	return value
}
