package store_test

import (
	"encoding/csv"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"payonce/internal/attempt"
	"payonce/internal/store"
)

// export gives each row by column name.
func (d *desk) export(from, to string) []map[string]string {
	d.t.Helper()
	period, err := store.ParsePeriod(from, to, "Europe/Berlin")
	require.NoError(d.t, err)
	var text strings.Builder
	require.NoError(d.t, d.Export(d.t.Context(), d.acme, period, &text))
	records, err := csv.NewReader(strings.NewReader(text.String())).ReadAll()
	require.NoError(d.t, err)
	rows := make([]map[string]string, len(records)-1)
	for i, record := range records[1:] {
		rows[i] = map[string]string{}
		for column, name := range records[0] {
			rows[i][name] = record[column]
		}
	}
	return rows
}

func TestReturnInAprilLeavesMarchsExportUnchanged(t *testing.T) {
	d := newDesk(t)
	id := d.pay("=1+1", func(r *attempt.Request) { r.Description = `Rent, "March"` })
	d.succeed(id)
	late := d.pay("late")
	d.exec("UPDATE attempts SET created_at = '2026-03-28T12:00Z' WHERE id = $1", id)
	d.exec("UPDATE attempts SET created_at = '2026-03-31T22:00Z' WHERE id = $1", late) // April's first moment in Berlin
	d.exec(`INSERT INTO settlements (tenant_id, attempt_no, fee_minor, net_minor, currency, payout_id)
		SELECT tenant_id, no, -25, 1067, 'EUR', 'po_1' FROM attempts WHERE id = $1`, id)
	march := d.export("2026-03-01", "2026-03-31")
	require.Len(t, march, 1)
	require.Subset(t, march[0], map[string]string{
		"type": "payment", "time": "2026-03-28T13:00:00+01:00", "idempotency_key": "'=1+1", "status": "succeeded", "amount": "10.42",
		"fee": "-0.25", "net": "10.67", "payout_id": "po_1", "description": `Rent, "March"`,
	})

	d.succeed(id, attempt.Reversal{ID: "return_1", Minor: 1042, At: time.Date(2026, 4, 4, 9, 0, 0, 0, time.UTC)})
	require.Equal(t, march, d.export("2026-03-01", "2026-03-31"))
	april := d.export("2026-04-01", "2026-04-30")
	require.Len(t, april, 2)
	require.Subset(t, april[0], map[string]string{"attempt_id": string(late), "date": "2026-04-01", "fee": ""})
	require.Subset(t, april[1], map[string]string{"type": "payment_reversal", "attempt_id": string(id), "reversal_id": "return_1", "date": "2026-04-04", "amount": "10.42"})
	d.pay("again", func(r *attempt.Request) { r.Reference = "INV-=1+1" })
}

func TestAWonDisputeIsExportedInItsOwnMonth(t *testing.T) {
	d := newDesk(t)
	id := d.pay("a")
	dispute := attempt.Reversal{ID: "du_1", Minor: 300, At: time.Date(2026, 4, 4, 9, 0, 0, 0, time.UTC)}
	d.succeed(id, dispute)
	april := d.export("2026-04-01", "2026-04-30")
	dispute.UndoneAt = dispute.At.AddDate(0, 1, 0)
	won := attempt.Evidence{Finding: attempt.FoundSucceeded, Undone: []attempt.Reversal{dispute}}
	_, err := d.Apply(t.Context(), d.erp.Tenant, id, attempt.Observe{Source: attempt.FromWebhook, Evidence: won})
	require.NoError(t, err)

	require.Equal(t, april, d.export("2026-04-01", "2026-04-30"))
	may := d.export("2026-05-01", "2026-05-31")
	require.Len(t, may, 1)
	require.Subset(t, may[0], map[string]string{"type": "payment_reversal_undone", "reversal_id": "du_1_undone", "date": "2026-05-04", "amount": "3.00"})
}

func TestExportGivesEachRowOnceAcrossPages(t *testing.T) {
	d := newDesk(t)
	_, err := d.AcceptRun(t.Context(), d.erp, "run", d.runItems(2001))
	require.NoError(t, err)
	d.exec(`UPDATE attempts SET created_at = '2026-03-05', status = 'succeeded', resolved_at = now(),
		reversals = (SELECT jsonb_agg(jsonb_build_object('id', id, 'amount_minor', 1, 'at', '2026-03-06T00:00:00Z')) FROM unnest('{c,a,b}'::text[]) id)`)
	rows, seen := d.export("2026-03-01", "2026-03-31"), map[string]bool{}
	for _, row := range rows {
		seen[row["attempt_id"]+row["reversal_id"]] = true
	}
	require.Len(t, rows, 4*2001)
	require.Len(t, seen, 4*2001)
}

func TestPeriodFollowsItsZonesClock(t *testing.T) {
	for _, c := range []struct{ day, zone, from, to string }{
		{"2026-03-29", "Europe/Berlin", "2026-03-28T23:00:00Z", "2026-03-29T22:00:00Z"},
		{"2024-09-08", "America/Santiago", "2024-09-08T04:00:00Z", "2024-09-09T03:00:00Z"}, // no midnight
		{"2024-11-03", "America/Havana", "2024-11-03T04:00:00Z", "2024-11-04T05:00:00Z"},   // two
		{"2021-10-29", "Asia/Amman", "2021-10-28T21:00:00Z", "2021-10-29T22:00:00Z"},       // two
		{"2026-03-29", "", "2026-03-29T00:00:00Z", "2026-03-30T00:00:00Z"},
	} {
		period, err := store.ParsePeriod(c.day, c.day, c.zone)
		require.NoError(t, err)
		require.Equal(t, c.from+" "+c.to, period.From.UTC().Format(time.RFC3339)+" "+period.To.UTC().Format(time.RFC3339), c.zone)
	}
	for _, bad := range [][3]string{
		{"2026-03-01", "2026-03-31", "Local"}, {"2026-03-01", "2026-03-31", "Mars/Olympus"},
		{"01.03.2026", "2026-03-31", ""}, {"2026-02-01", "2026-02-30", ""}, {"2026-03-02", "2026-03-01", ""},
	} {
		_, err := store.ParsePeriod(bad[0], bad[1], bad[2])
		require.ErrorAs(t, err, new(*attempt.Refusal), bad)
	}
}

func FuzzSafeCell(f *testing.F) {
	for text, want := range map[string]string{
		"INV-100": "INV-100", "a@b; c": "a@b; c", "=A1": "'=A1", " +1": "' +1", "＠x": "'＠x", "\tx": "'\tx", `a;"-1;@b`: `a;'"-1;'@b`,
	} {
		require.Equal(f, want, store.SafeCell(text))
		f.Add(text)
	}
	formula := regexp.MustCompile(`(^|[;\t\r\n])[\s"]*[-=+@]`)
	f.Fuzz(func(t *testing.T, text string) {
		safe := store.SafeCell(text)
		require.NotRegexp(t, formula, safe)
		require.Equal(t, strings.ReplaceAll(text, "'", ""), strings.ReplaceAll(safe, "'", ""))
	})
}
