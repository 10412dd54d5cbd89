package console_test

import (
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/require"

	"payonce/internal/api/wire"
	"payonce/internal/app/apptest"
	"payonce/internal/demo"
	"payonce/internal/store"
)

var screenshots = flag.String("screenshots", "", "a directory in which to save a picture of every page")

const markup = `<img src=x onerror="document.title='run'"><script>document.title='run'</script> & <b>bold</b>`

func TestOneOperatorProposesAndAnotherApprovesInChromium(t *testing.T) {
	t.Parallel()
	chromium := findChromium(t)
	rig := apptest.NewRig(t, "max_sends: 1, case_after: 1ms")
	id := rig.ERP.Pay("INV-100", "pm_stuck", fmt.Sprintf(`,"description":%q`, markup)).ID
	apptest.Until(t, func() (bool, string) { return rig.ERP.Get(id).CaseID != "", "no case has opened" })

	b := newBrowser(t, chromium, rig.URL)
	b.signIn(rig.Token("acme", store.RoleOperator, "kim"))
	b.follow(`nav a[href="/console/cases"]`)
	b.follow("tbody a")
	casePath := strings.TrimPrefix(evaluate[string](b, "location.pathname"), "/console")
	b.do(chromedp.Click(chromedp.CSS(`[value="mark_succeeded"]`)))
	b.fill("#reason", markup)
	b.follow("#propose")
	require.Equal(t, markup, b.text("#description"))
	require.Equal(t, markup, b.text("#proposal blockquote"))
	require.Zero(t, evaluate[int](b, `document.querySelectorAll("main img, main script").length`))

	// The page gives the proposer no way to approve, and the server refuses one made by hand.
	require.False(t, evaluate[bool](b, `!!document.querySelector("#approve")`))
	b.do(chromedp.SetAttributeValue(chromedp.CSS("#reject"), "formaction", "/console"+casePath+"/approval"))
	b.load(http.StatusForbidden, chromedp.Click(chromedp.CSS("#reject")))
	require.Contains(t, b.text("[role=alert]"), "Another operator must approve")
	require.Equal(t, "unknown/no_answer", apptest.State(rig.ERP.Get(id)))

	b.follow(".who button")
	b.signIn(rig.Token("acme", store.RoleOperator, "sam"))
	b.open(casePath)
	b.follow("#approve")
	require.Contains(t, b.text("#resolution"), "kim, approved by sam")

	feed := apptest.Expect[wire.EventList](rig.ERP.Do("GET /events", ""), http.StatusOK).Data
	last := feed[len(feed)-1]
	require.EqualValues(t, "payment_attempt.succeeded", last.Type)
	require.Equal(t, id, last.Data.ID)
	require.Equal(t, "succeeded/operator", apptest.State(last.Data))
	require.EqualValues(t, 1, rig.Bank.Charges(id))
}

func TestEveryPageWorksAndFitsInChromium(t *testing.T) {
	t.Parallel()
	chromium := findChromium(t)
	bank := apptest.NewSandbox(t)
	erp := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	t.Cleanup(erp.Close)
	service := apptest.Start(t, fmt.Sprintf("tenants: {acme: {providers: {bank: %s}, notify: [{name: erp, url: %q, secrets: [%q]}]}}",
		bank.Provider("max_sends: 1, min_budget: 1s, case_after: 1ms, breaker_failures: 0"), erp.URL, apptest.WebhookSecret))
	client := service.Client("acme", store.RoleClient, "erp")
	require.NoError(t, demo.Fill(t.Context(), service.URL, client.Token, service.Token("acme", store.RoleOperator, "kim")))
	long := client.Pay(strings.Repeat("W", 120), "pm_stuck", "")
	apptest.Until(t, func() (bool, string) { long = client.Get(long.ID); return long.CaseID != "", "no case has opened" })

	b := newBrowser(t, chromium, service.URL)
	b.open("")
	b.inspect("sign-in")
	b.signIn(service.Token("acme", store.RoleOperator, "sam"))
	b.inspect("overview")
	require.Positive(t, evaluate[float64](b, `document.querySelector(".chart rect.good").getBoundingClientRect().height`))
	for _, section := range []string{"cases", "attempts", "runs", "reports", "deliveries", "audit"} {
		b.follow(chromedp.CSS(`nav a[href="/console/` + section + `"]`))
		b.inspect(section)
		b.follow("tbody a")
		b.inspect(section + "-first")
	}
	b.open("/runs")
	b.follow("tbody tr:last-child a")
	b.inspect("run")
	b.open("/cases/" + long.CaseID)
	b.inspect("case-with-long-names")
	b.open("/cases?kind=unmatched_charge")
	b.follow("tbody a")
	b.inspect("case-without-attempt")

	b.do(chromedp.KeyEvent("/"))
	require.Equal(t, "q", evaluate[string](b, "document.activeElement.id"))
	// Unlike a keyboard, chromedp types the slash even though the page has taken the key.
	b.load(http.StatusOK, chromedp.KeyEvent(kb.Backspace+long.ID+kb.Enter))
	require.Contains(t, b.text("tbody"), "WWW")
	b.inspect("search")

	b.open("/cases?view=awaiting_approval")
	b.do(chromedp.Click(chromedp.CSS("[data-select-all]")))
	b.follow("#approve-all")
	require.Equal(t, "Approved 1 of 1 case", b.text("h1"))
	b.inspect("bulk")

	report := filepath.Join(t.TempDir(), "march.csv")
	require.NoError(t, os.WriteFile(report, []byte("key,id,status,amount,currency\n"+long.ID+",b1,succeeded,10.42,EUR\n"), 0o600))
	b.open("/reports")
	b.do(chromedp.SetUploadFiles(chromedp.CSS("#file"), []string{report}))
	b.follow("#upload")
	require.EqualValues(t, "report", client.Await(long.ID, "succeeded/confirmed").ResolvedBy)
}

// inspect checks the page on a phone and on a desktop.
func (b *browser) inspect(name string) {
	b.t.Helper()
	for _, width := range []int64{375, 1360} {
		b.do(chromedp.EmulateViewport(width, 850))
		require.LessOrEqual(b.t, evaluate[int64](b, "document.documentElement.scrollWidth"), width, "%s scrolls sideways", name)
		if *screenshots != "" {
			picture, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
			require.NoError(b.t, err)
			require.NoError(b.t, os.WriteFile(filepath.Join(*screenshots, fmt.Sprintf("%s-%d.png", name, width)), picture, 0o600))
		}
	}
	require.Empty(b.t, evaluate[[]string](b, `[...document.querySelectorAll("input:not([type=hidden]), select, textarea")]
		.filter((field) => !field.labels.length && !field.ariaLabel).map((field) => field.name)`), "%s has fields without a label", name)
}
