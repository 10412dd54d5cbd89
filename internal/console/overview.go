package console

import (
	"cmp"
	"fmt"
	"math/big"
	"slices"
	"time"

	"github.com/labstack/echo/v4"
	"golang.org/x/sync/errgroup"

	"payonce/internal/attempt"
	"payonce/internal/money"
	"payonce/internal/store"
)

// A window is the time that the charts cover.
type window struct {
	name, Label string
	step        time.Duration
	steps       int
	layout      string
}

var windows = []window{
	{"hour", "60 minutes", time.Minute, 60, "15:04"},
	{"day", "24 hours", time.Hour, 24, "15:04"},
	{"month", "30 days", 24 * time.Hour, 30, "2 Jan"},
}

const leastColumns = 12

type overview struct {
	feedState
	Window                window
	Windows               []link
	Total                 outcomes
	Outcomes, UnknownRate chart
	Unknown, Pending      pile
	InDoubt               []*currencyPile
	Backlog               []reasonPile
	Providers             []providerHealth
}

// Behind ignores the events of the last few seconds, which the next sweep counts.
func (o *overview) Behind() bool { return o.Uncounted > sweepEvents }

// A pile is a number of open attempts.
type pile struct {
	Count  tally
	Oldest time.Time
}

func (p *pile) add(g openGroup) {
	if p.Count == 0 || g.Oldest.Before(p.Oldest) {
		p.Oldest = g.Oldest
	}
	p.Count += tally(g.Count)
}

type currencyPile struct {
	pile
	Currency money.Currency
	minor    big.Int
}

// Amount is the pile's exact sum.
func (p *currencyPile) Amount() string { return bigAmount(&p.minor, p.Currency) }

type reasonPile struct {
	pile
	Reason attempt.Reason
	Meter  []span
}

// figures are the overview's query results.
type figures struct {
	unknown, pending []openGroup
	totals           []periodTotal
	sendTimes        []sendTime
	states           []store.ProviderState
}

func (c *Console) overview(e echo.Context) error {
	ctx, t := e.Request().Context(), userOf(e).Tenant
	if _, err := c.countEvents(ctx, t.ID, pageEvents); err != nil {
		return err
	}
	state, err := c.feedState(ctx, t.ID)
	if err != nil {
		return err
	}
	o := &overview{feedState: state, Window: windows[1]}
	if i := slices.IndexFunc(windows, func(w window) bool { return w.name == e.QueryParam("window") }); i >= 0 {
		o.Window = windows[i]
	} else if state.Young {
		o.Window = windows[0]
	}
	for _, w := range windows {
		o.Windows = append(o.Windows, link{w.Label, root + "?window=" + w.name, w == o.Window})
	}
	from := state.Now.UTC().Truncate(o.Window.step).Add(-o.Window.step * time.Duration(o.Window.steps-1))

	var f figures
	g, ctx := errgroup.WithContext(ctx)
	g.SetLimit(2) // leaves the pool to payments
	g.Go(func() (err error) { f.unknown, err = c.openWork(ctx, t.ID, attempt.Unknown); return err })
	g.Go(func() (err error) { f.pending, err = c.openWork(ctx, t.ID, attempt.Pending); return err })
	g.Go(func() (err error) { f.totals, err = c.totals(ctx, t.ID, o.Window, from); return err })
	g.Go(func() (err error) { f.sendTimes, err = c.sendTimes(ctx, t.ID); return err })
	g.Go(func() (err error) { f.states, err = c.store.ListProviders(ctx, t); return err })
	if err := g.Wait(); err != nil {
		return err
	}
	o.drawCharts(f.totals, from)
	o.sumBacklog(f.pending)
	if err := o.sumDoubt(f.unknown); err != nil {
		return err
	}
	for _, state := range f.states {
		o.Providers = append(o.Providers, f.health(state))
	}
	return c.show(e, view{Template: "overview", Title: "Overview", Data: o})
}

func (o *overview) drawCharts(totals []periodTotal, from time.Time) {
	w := o.Window
	periods := make([]outcomes, w.steps)
	for _, t := range totals {
		// A period may have begun since the clock was read.
		periods[min(int(t.Start.Sub(from)/w.step), w.steps-1)].add(t.outcomes)
		o.Total.add(t.outcomes)
	}
	var counts, rates []column
	for i, p := range periods {
		if o.Young && len(counts) == 0 && p.All() == 0 && i < w.steps-leastColumns {
			continue // a new installation's first bars get the room
		}
		label := from.Add(w.step * time.Duration(i)).Format(w.layout)
		tip := fmt.Sprintf("%s UTC: %s succeeded, %s failed, %s became unknown", label, count(p.Succeeded), count(p.Failed), count(p.Unknown))
		counts = append(counts, column{label, tip, p.parts()})
		rate := 100 * float64(p.Unknown) / float64(max(1, p.All()))
		rates = append(rates, column{label, label + " UTC: " + share(p.Unknown, p.All()), []part{{doubt, rate}}})
	}
	o.Outcomes = newChart("Outcomes over the last "+w.Label, counts, compact)
	o.UnknownRate = newChart("Unknown rate over the last "+w.Label, rates, func(v float64) string { return compact(v) + "%" })
}

// sumDoubt takes groups in the order of their currencies.
func (o *overview) sumDoubt(groups []openGroup) error {
	var last *currencyPile
	for _, g := range groups {
		minor, ok := new(big.Int).SetString(g.Minor, 10)
		if !ok {
			return fmt.Errorf("sum %q is not an integer", g.Minor)
		}
		if last == nil || last.Currency != g.Currency {
			last = &currencyPile{Currency: g.Currency}
			o.InDoubt = append(o.InDoubt, last)
		}
		last.minor.Add(&last.minor, minor)
		last.add(g)
		o.Unknown.add(g)
	}
	return nil
}

func (o *overview) sumBacklog(groups []openGroup) {
	byReason := map[attempt.Reason]tally{}
	for _, g := range groups {
		byReason[g.Reason] += tally(g.Count)
		o.Pending.add(g)
	}
	for reason, n := range byReason {
		spans := []span{{Tone: busy, Size: 100 * percent(n) / percent(o.Pending.Count)}}
		o.Backlog = append(o.Backlog, reasonPile{pile{Count: n}, reason, spans})
	}
	slices.SortFunc(o.Backlog, func(a, b reasonPile) int {
		return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.Reason, b.Reason))
	})
}
