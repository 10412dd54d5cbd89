package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/valyala/fasthttp"

	"payonce/bench/internal/provider"
)

// tour times one feature after another on a database that holds a settled run.
type tour struct {
	*rig
	run      paymentRun
	operator client
}

// features gives each read a quarter of -duration from one client, then the same from all of them.
func (l *lab) features(ctx context.Context) error {
	err := l.with(ctx, setup{}, func(r *rig) (err error) {
		if err := r.preload(ctx, l.preloaded); err != nil {
			return err
		}
		t := tour{rig: r, operator: *r.client}
		if t.operator.token, err = r.newToken(ctx, "operator"); err != nil {
			return err
		}
		if _, err := r.payRun(100, fmt.Sprintf(`"payment_method":%q`, provider.Decline)); err != nil {
			return err
		}
		if t.run, err = r.payRun(cmp.Or(l.size, 10_000), cardMethod); err != nil {
			return err
		}
		if err := r.settle(ctx, len(t.run.Items)); err != nil {
			return err
		}
		fmt.Printf(featureRow+"|---|---|---|---|\n", "", "alone, median ms", "p99 ms", fmt.Sprintf("a second, %d clients", l.clients))
		for _, part := range []func(context.Context) error{t.apiReads, t.consolePages, t.feed, t.export, t.report, t.webhooksIn} {
			if err := part(ctx); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return l.webhooksOut(ctx)
}

const featureRow = "| %-36s | %16s | %8s | %22s |\n"

// read is a request that can be repeated, made for the run's item i.
type read struct {
	name string
	make func(i int) request
}

func page(name, path string, headers ...header) read {
	return read{name, func(int) request { return request{path: path, headers: headers} }}
}

// perItem is a page whose path has {id} or {key} in it.
func (t *tour) perItem(name, path string, headers ...header) read {
	return read{name, func(i int) request {
		return request{path: strings.Replace(strings.Replace(path, "{id}", t.run.Items[i].AttemptID, 1), "{key}", t.run.keys[i], 1), headers: headers}
	}}
}

func (t *tour) timeReads(ctx context.Context, c *client, reads []read) error {
	for _, r := range reads {
		call := func() error { return c.do(r.make(int(serial.Add(1))%len(t.run.Items)), nil) }
		alone, err := forDuration(ctx, 1, t.lab.duration/4, call)
		if err != nil {
			return err
		}
		together, err := forDuration(ctx, t.lab.clients, t.lab.duration/4, call)
		if err != nil {
			return err
		}
		rate := fmt.Sprintf("%.0f", together.perSecond())
		if together.shed > 0 {
			rate += fmt.Sprintf(", %d shed", together.shed)
		}
		fmt.Printf(featureRow, r.name, fmt.Sprintf("%.2f", alone.percentile(50)), fmt.Sprintf("%.2f", alone.percentile(99)), rate)
	}
	return nil
}

func (t *tour) apiReads(ctx context.Context) error {
	const list = "/payment-attempts"
	first := list + "/" + t.run.Items[0].AttemptID
	var etag string
	err := t.do(request{path: first}, func(resp *fasthttp.Response) error {
		etag = string(resp.Header.Peek("ETag"))
		return nil
	})
	if err != nil {
		return err
	}
	now := time.Now().UTC()
	return errors.Join(t.timeReads(ctx, t.client, []read{
		{"replay", func(i int) request { return paymentRequest(t.run.keys[i], cardMethod) }},
		t.perItem("poll", list+"/{id}"),
		{"poll, unchanged", func(int) request {
			return request{path: first, headers: []header{{"If-None-Match", etag}}, want: http.StatusNotModified}
		}},
		t.perItem("history", list+"/{id}/history"),
		page("list", list),
		page("list, limit 1000", list+"?limit=1000"),
		t.perItem("list by idempotency_key", list+"?idempotency_key={key}"),
		t.perItem("list by reference", list+"?reference=INV-{key}"),
		t.perItem("list by provider_reference", list+"?provider_reference=ch_{id}"),
		page("list by status, succeeded", list+"?status=succeeded"),
		page("list by status, failed", list+"?status=failed"),
		page("list by status, none found", list+"?status=unknown"),
		page("list by provider", list+"?provider=bank"),
		page("list by run_id", list+"?run_id="+t.run.ID),
		page("list by created range", list+"?created_from="+now.AddDate(0, 0, -30).Format(time.RFC3339)+"&created_to="+now.Format(time.RFC3339)),
		page("run totals", "/payment-runs/"+t.run.ID),
		page("feed page", "/events"),
	}), t.timeReads(ctx, &t.operator, []read{page("open cases", "/cases?status=open")}))
}

func (t *tour) consolePages(ctx context.Context) error {
	browser := client{url: t.url, http: t.http}
	session := header{name: "Cookie"}
	err := browser.do(request{
		path:    "/console/sign-in",
		headers: []header{{"Content-Type", "application/x-www-form-urlencoded"}},
		body:    []byte(url.Values{"token": {t.operator.token}}.Encode()),
		want:    http.StatusSeeOther,
	}, func(resp *fasthttp.Response) error {
		session.value, _, _ = strings.Cut(string(resp.Header.Peek("Set-Cookie")), ";")
		return nil
	})
	if err != nil {
		return err
	}
	return t.timeReads(ctx, &browser, []read{
		page("console overview", "/console", session),
		page("console cases", "/console/cases", session),
		page("console attempts", "/console/attempts", session),
		t.perItem("console search", "/console/attempts?q=INV-{key}", session),
		t.perItem("console timeline", "/console/attempts/{id}", session),
		page("console runs", "/console/runs", session),
		page("console run", "/console/runs/"+t.run.ID, session),
		page("console reports", "/console/reports", session),
		page("console deliveries", "/console/deliveries", session),
		page("console audit log", "/console/audit", session),
	})
}
