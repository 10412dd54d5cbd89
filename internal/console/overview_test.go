package console

import (
	"fmt"
	"math/big"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"payonce/internal/attempt"
	"payonce/internal/money"
	"payonce/internal/store"
)

func TestOverviewKeepsUnknownApartFromPending(t *testing.T) {
	r := newRig(t)
	r.send("paid", eur(100), answer(attempt.FoundSucceeded, "b1"))
	r.send("declined", eur(100), answer(attempt.FoundDeclined, "b2"))
	r.send("direct debit", eur(100), answer(attempt.FoundProcessing, "b3"))
	r.unknown("lost 1", eur(100_000))
	r.unknown("lost 2", eur(42))
	r.unknown("lost 3", money.Money{Minor: 300, Currency: "JPY"})
	v := r.signedIn("vi", store.RoleViewer)
	for _, w := range windows {
		v.get("?window="+w.name).ok("Open cases 3", "Unknown now 3", "Pending now 1", "Succeeded 1 Failed 1 Became unknown 3",
			"60% of outcomes in "+w.Label, "1,000.42 EUR", "300 JPY", "Processing 1", "bank Degraded 20% 0 42 ms 1 3")
	}
}

func TestConcurrentSweepsCountEachEventOnce(t *testing.T) {
	r := newRig(t)
	const payments = 40
	var sweepers errgroup.Group
	finished := make(chan struct{})
	for range 3 {
		sweepers.Go(func() error {
			for {
				select {
				case <-finished:
					return nil
				default:
					if _, err := r.countEvents(t.Context(), r.tenant.ID, 3); err != nil {
						return err
					}
				}
			}
		})
	}
	for i := range payments {
		r.send(fmt.Sprint(i), eur(100), answer(attempt.FoundSucceeded, fmt.Sprint("b", i)))
	}
	close(finished)
	require.NoError(t, sweepers.Wait())
	require.NoError(t, r.Sweep(t.Context()))

	for _, w := range windows {
		totals, err := r.totals(t.Context(), r.tenant.ID, w, time.Time{})
		require.NoError(t, err)
		var sum outcomes
		for _, total := range totals {
			sum.add(total.outcomes)
		}
		require.Equal(t, outcomes{Succeeded: payments}, sum, w.name)
	}
}

func TestTotalsOlderThanAnyChartAreDropped(t *testing.T) {
	r := newRig(t)
	_, err := r.store.Pool.Exec(t.Context(), `INSERT INTO outcome_totals
		SELECT $1::integer, grain, now() - age, 'bank', 1, 0, 0, 0
		FROM unnest('{1 minute,1 hour}'::interval[]) grain, unnest('{3 hours,29 days,33 days}'::interval[]) age`, r.tenant.ID)
	require.NoError(t, err)
	r.accept("INV-1", eur(100))
	require.NoError(t, r.Sweep(t.Context()))
	var kept int
	require.NoError(t, r.store.Pool.QueryRow(t.Context(), "SELECT count(*) FROM outcome_totals").Scan(&kept))
	require.Equal(t, 2, kept)
	v := r.signedIn("vi", store.RoleViewer)
	v.get("?window=day").ok("Succeeded 1 Failed 0")
	v.get("?window=month").ok("Succeeded 2 Failed 0")
}

func TestBarsStayInsideTheirChart(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		columns := make([]column, 1+random.IntN(60))
		scale := int64(1) << random.IntN(30)
		for i := range columns {
			columns[i].Parts = outcomes{Succeeded: random.Int64N(scale), Failed: random.Int64N(3), Unknown: random.Int64N(2)}.parts()
		}
		for i, b := range newChart("", columns, compact).Bars {
			require.Less(t, b.X+b.Width, percent(100))
			require.Equal(t, total(columns[i].Parts) > 0, len(b.Spans) > 0)
			for _, s := range b.Spans {
				require.GreaterOrEqual(t, s.Size, percent(leastHeight))
				require.Greater(t, s.Start, percent(-2*leastHeight-0.01))
			}
		}
	}
}

func TestFiguresAreSpelledExactly(t *testing.T) {
	beyondInt64 := new(big.Int).Mul(big.NewInt(money.MaxMinor), big.NewInt(openLimit))
	for want, got := range map[string]string{
		"0.05 EUR": amount(eur(5)), "-123.45 EUR": amount(eur(-12345)), "-1,234.56 EUR": amount(eur(-123456)),
		"1,000 JPY": amountOf(1000, "JPY"), "1.234 KWD": bigAmount(big.NewInt(1234), "KWD"),
		"199,999,999,999,999,800.00 EUR": bigAmount(beyondInt64, "EUR"),
		"<0.1%":                          share(1, 1e6), ">99.9%": share(999_999, 1e6), "100%": share(3, 3), "33.3%": share(1, 3),
		"19,999": tally(openLimit - 1).String(), "20,000+": tally(openLimit).String(),
	} {
		require.Equal(t, want, got)
	}
}

func TestOverviewSaysWhenItStoppedCounting(t *testing.T) {
	r := newRig(t)
	r.unknown("INV-1", eur(money.MaxMinor))
	_, err := r.store.Pool.Exec(t.Context(), `INSERT INTO attempts SELECT copy.* FROM attempts a, generate_series(2, $1) n,
		jsonb_populate_record(a, jsonb_build_object('id', 'pa_' || n, 'no', a.no + n, 'turn', n)) copy`, openLimit+1)
	require.NoError(t, err)
	r.signedIn("vi", store.RoleViewer).get("").ok("Unknown now 20,000+", "at least 199,999,999,999,999,800.00 EUR")
}
