package console

import (
	"bytes"
	"fmt"
	"mime/multipart"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"payonce/internal/attempt"
	"payonce/internal/store"
)

func (v *visitor) upload(content string, pairs ...string) reply {
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	pairs = append(pairs, "csrf", v.csrf)
	for i := 0; i < len(pairs); i += 2 {
		require.NoError(v.t, form.WriteField(pairs[i], pairs[i+1]))
	}
	file, err := form.CreateFormFile("file", "march.csv")
	require.NoError(v.t, err)
	_, err = file.Write([]byte(content))
	require.NoError(v.t, err)
	require.NoError(v.t, form.Close())
	return v.do(http.MethodPost, "/reports", http.Header{"Content-Type": {form.FormDataContentType()}}, &body)
}

func TestEmptyPagesSayWhatWillFillThem(t *testing.T) {
	v := newRig(t).signedIn("kim", store.RoleOperator)
	for path, text := range map[string]string{
		"": "No outcomes in the last 60 minutes", "/": "No money in doubt", "/cases": "No open cases",
		"/cases?view=awaiting_approval": "Nothing awaits approval", "/cases?view=closed": "No closed cases",
		"/attempts": "No attempts yet", "/attempts?q=x": "Nothing found", "/runs": "No runs yet",
		"/reports": "No reports yet", "/deliveries": "No deliveries here", "/audit?subject=x": "Nothing yet",
	} {
		require.Equal(t, contentPolicy, v.get(path).ok(text).header.Get("Content-Security-Policy"))
	}
}

func TestBadAddressesGetAClearPage(t *testing.T) {
	v := newRig(t).signedIn("kim", store.RoleOperator)
	for _, list := range []string{"/cases", "/attempts", "/runs", "/reports", "/assets", "/nowhere"} {
		for _, id := range []string{"/x", "/%00", "/%ff"} {
			v.get(list+id).is(http.StatusNotFound, "no such page")
		}
	}
	for _, list := range []string{"/cases", "/attempts", "/runs", "/reports", "/deliveries", "/audit"} {
		v.get(list+"?cursor=!").is(http.StatusBadRequest, "first page")
		v.get(list + "?status=%00&kind=%ff&provider=%00&subject=%00&view=x&done=x").ok()
	}
	v.get("/export?from=2027-03-31&to=2027-03-01").is(http.StatusUnprocessableEntity, "before from")
}

func TestAnotherTenantSeesNothing(t *testing.T) {
	r := newRig(t)
	a := r.unknown("INV-1", eur(100))
	r.tenant, _ = r.store.Tenant("other")
	v := r.signedIn("kim", store.RoleOperator)
	v.get("/attempts/" + string(a.ID)).is(http.StatusNotFound)
	v.get("/cases/" + string(a.CaseID)).is(http.StatusNotFound)
	v.post("/cases/"+string(a.CaseID)+"/notes", "text", "hello").is(http.StatusNotFound)
	v.get("/attempts?q=INV-1").ok("Nothing found")
	v.get("").ok("Open cases 0", "Unknown now 0", "No outcomes")
}

func TestSearchFindsAnAttemptByAnyOfItsNames(t *testing.T) {
	r := newRig(t)
	a := r.send("INV-1", eur(123456), answer(attempt.FoundSucceeded, "bank_77"))
	r.accept("INV-2", eur(1))
	v := r.signedIn("vi", store.RoleViewer)
	for _, name := range []string{"inv-1 ", a.Key, "bank_77", string(a.ID)} {
		require.NotContains(t, v.get("/attempts?q="+url.QueryEscape(name)).ok("INV-1", "1,234.56 EUR").body, "INV-2")
	}
	v.get("/attempts/"+string(a.ID)).ok("The money moved.", "Request accepted", "Sent to the provider", "took 42 ms", "Now succeeded: confirmed")

	day := a.CreatedAt.UTC().Format("2006-01-02")
	export := v.get("/export?from=" + day + "&to=" + day).ok("1234.56")
	require.Equal(t, "text/csv; charset=utf-8", export.header.Get("Content-Type"))
}

func TestRunShowsTotalsRefusalsAndAllItsPages(t *testing.T) {
	r := newRig(t)
	items := []store.RunItem{{Problem: []byte(`{"detail":"Two fields are wrong.","errors":[{"pointer":"/amount","detail":"is required"},{"pointer":"/currency","detail":"not a currency"}]}`)}}
	for i := range pageSize + 1 {
		items = append(items, store.RunItem{Request: r.request(fmt.Sprint("INV-", i), eur(100))})
	}
	run, err := r.store.AcceptRun(t.Context(), store.Principal{Tenant: r.tenant, Name: "erp", Role: store.RoleClient}, "march", items)
	require.NoError(t, err)
	v := r.signedIn("vi", store.RoleViewer)
	v.get("/runs").ok("march from erp")
	first := v.get("/runs/"+run.ID+"?status=pending").ok("Pending 51 51.00 EUR", "/currency not a currency")
	second := v.get(strings.TrimPrefix(first.find(`rel="next" href="([^"]+)"`), root)).ok("First page")
	require.Equal(t, pageSize, strings.Count(first.body, "key-INV-"))
	require.Equal(t, 1, strings.Count(second.body, "key-INV-"))
}

func TestUploadKeepsTheFormWhenRefused(t *testing.T) {
	v := newRig(t).signedIn("kim", store.RoleOperator)
	const file = "key,id,status,amount,currency\n"
	refused := v.upload(file, "provider", "bank", "from", "2027-03-01").is(http.StatusUnprocessableEntity, "To: is needed together with from")
	require.Contains(t, refused.body, `value="2027-03-01"`)
	v.post("/reports").is(http.StatusBadRequest, "could not be read")

	require.Equal(t, "2", v.upload(file, "provider", "bank").ok("march.csv Running").header.Get("Refresh"))
	v.upload(file, "provider", "bank").ok("uploaded before")
	v.get("/reports").ok("march.csv bank")
}

func TestPauseAndRedeliveryAreAudited(t *testing.T) {
	r := newRig(t)
	day := r.send("INV-1", eur(100), answer(attempt.FoundSucceeded, "b1")).CreatedAt.UTC().Format("2006-01-02")
	v := r.signedIn("kim", store.RoleOperator)
	v.post("/providers/pause", "provider", "bank").ok("bank Paused")
	v.post("/providers/resume", "provider", "bank").ok("bank Healthy")
	id := v.get("/deliveries").ok("payment_attempt.succeeded").find(`name="id" value="([^"]+)"`)
	v.post("/deliveries/one", "id", id).ok("Queued for delivery again")
	v.post("/deliveries/since", "since", day, "status", "exhausted").ok("none was queued")
	v.post("/deliveries/since", "since", day).ok("Queued for delivery again")
	v.post("/deliveries/since", "since", "soon").is(http.StatusUnprocessableEntity, "must be a date")
	v.get("/audit").ok("Who What kim", "Paused bank", "Resumed bank", "Redelivered "+id)
}
