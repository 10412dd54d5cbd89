package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"payonce/bench/internal/provider"
)

func printBulk(what string, count int, elapsed time.Duration) {
	fmt.Printf("%s: %d in %.2f s, %.0f a second\n", what, count, elapsed.Seconds(), float64(count)/elapsed.Seconds())
}

// feed follows the cursor from the start, to the end or for -duration.
func (t *tour) feed(ctx context.Context) error {
	events, path, begin := 0, "/events?limit=1000", time.Now()
	for more := true; more && time.Since(begin) < t.lab.duration && ctx.Err() == nil; {
		var page struct {
			Data []struct{}
			Next string `json:"next_cursor"`
			More bool   `json:"has_more"`
		}
		if err := t.do(request{path: path}, into(&page)); err != nil {
			return err
		}
		events, path, more = events+len(page.Data), "/events?limit=1000&cursor="+page.Next, page.More
	}
	printBulk("\nfeed events read", events, time.Since(begin))
	return ctx.Err()
}

// export reads with net/http, because fasthttp takes minutes to gather a long chunked body.
func (t *tour) export(ctx context.Context) error {
	begin := time.Now()
	from, to := begin.Add(-preloadPeriod).AddDate(0, 0, -2), begin.AddDate(0, 0, 2)
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, t.url+"/export?from="+from.Format(time.DateOnly)+"&to="+to.Format(time.DateOnly), nil)
	if err != nil {
		return err
	}
	req.Header.Set("Authorization", "Bearer "+t.operator.token)
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return err
	}
	defer func() { _ = resp.Body.Close() }()
	file, err := io.ReadAll(resp.Body)
	if err != nil {
		return err
	}
	if resp.StatusCode != http.StatusOK {
		return fmt.Errorf("the export answered %d: %.300s", resp.StatusCode, file)
	}
	printBulk("rows exported", bytes.Count(file, []byte("\n"))-1, time.Since(begin))
	return nil
}

// report reconciles a file that has a row for every success, preloaded ones included.
func (t *tour) report(ctx context.Context) error {
	var file bytes.Buffer
	copied, err := t.db.PgConn().CopyTo(ctx, &file, `COPY (SELECT id AS key, provider_reference AS id, status,
		round(amount_minor / 100.0, 2) AS amount, currency, 0.25 AS fee FROM attempts WHERE status = 'succeeded') TO STDOUT (FORMAT csv, HEADER)`)
	if err != nil {
		return err
	}
	begin := time.Now()
	var job struct{ ID, Status string }
	peak, err := t.peakMemory(ctx, func() error {
		err := t.operator.do(request{
			path: "/reconciliations?provider=bank", headers: []header{{"Content-Type", "text/csv"}}, body: file.Bytes(), want: http.StatusAccepted,
		}, into(&job))
		for err == nil && job.Status == "running" {
			if err = pause(ctx, 50*time.Millisecond); err == nil {
				err = t.operator.do(request{path: "/reconciliations/" + job.ID}, into(&job))
			}
		}
		return err
	})
	if err != nil {
		return err
	}
	if job.Status != "done" {
		return fmt.Errorf("the reconciliation ended %s", job.Status)
	}
	printBulk(fmt.Sprintf("report rows reconciled (peak %.0f MB)", peak), int(copied.RowsAffected()), time.Since(begin))
	return nil
}

// webhooksIn resolves attempts that the provider left processing.
func (t *tour) webhooksIn(ctx context.Context) error {
	run, err := t.payRun(len(t.run.Items), fmt.Sprintf(`"payment_method":%q`, provider.Process))
	if err != nil {
		return err
	}
	err = await(ctx, "the sends and their first lookups", func() (int, error) {
		return t.count(ctx, `SELECT count(*) FROM attempts WHERE status = 'pending' AND (reason <> 'processing' OR job_at IS NOT NULL)`)
	})
	if err != nil {
		return err
	}
	hooks := make([]request, len(run.Items))
	for i, item := range run.Items {
		if hooks[i], err = successWebhook(item.AttemptID); err != nil {
			return err
		}
	}
	load, err := forCount(ctx, t.lab.clients, len(hooks), func(i int) error { return t.do(hooks[i], nil) })
	if err != nil {
		return err
	}
	left, err := t.count(ctx, unsettledSQL[""])
	if err != nil {
		return err
	}
	if left > load.shed {
		return fmt.Errorf("%d attempts were still open after their webhooks", left)
	}
	printBulk("webhooks received", len(load.took), load.elapsed)
	return nil
}

func successWebhook(id string) (request, error) {
	body, err := json.Marshal(provider.Record{ID: "ch_" + id, Key: id, Status: "succeeded", AmountMinor: amountMinor, Currency: "EUR"})
	if err != nil {
		return request{}, err
	}
	signer, err := standardwebhooks.NewWebhook(webhookSecret)
	if err != nil {
		return request{}, err
	}
	now := time.Now()
	signature, err := signer.Sign(id, now, body)
	return request{path: "/provider-webhooks/" + tenantName + "/bank", body: body, headers: []header{
		{"Webhook-Id", id}, {"Webhook-Timestamp", strconv.FormatInt(now.Unix(), 10)}, {"Webhook-Signature", signature},
	}}, err
}

// webhooksOut times a run from its POST until the endpoint has both events of every payment.
func (l *lab) webhooksOut(ctx context.Context) error {
	size := cmp.Or(l.size, 10_000)
	return l.with(ctx, setup{notify: true}, func(r *rig) error {
		begin := time.Now()
		if _, err := r.payRun(size, cardMethod); err != nil {
			return err
		}
		err := await(ctx, "notifications", func() (int, error) {
			stats, err := l.providerStats()
			return 2*size - stats.Notifications, err
		})
		if err != nil {
			return err
		}
		printBulk("notifications sent, with their payments", 2*size, time.Since(begin))
		return r.settle(ctx, size)
	})
}
