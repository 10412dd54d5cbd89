// Package demo fills a running service with made-up traffic, through its public API.
// The tenant's default provider must be the sandbox.
package demo

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"net/url"
	"strings"
	"time"

	"payonce/internal/attempt"
)

const (
	payments  = 120
	runItems  = 80
	fillLimit = 2 * time.Minute
)

type filler struct {
	erp, operator caller
	invoices      *invoices
}

// Fill makes payments, runs, refunds and reversals, a reconciliation, open cases and a proposal
// that awaits another operator. It returns within seconds; the cases of the attempts that
// it leaves unknown follow after the provider's case_after. Each call adds a new set.
func Fill(ctx context.Context, baseURL, clientToken, operatorToken string) error {
	ctx, cancel := context.WithTimeout(ctx, fillLimit)
	defer cancel()
	f := filler{caller{baseURL, clientToken}, caller{baseURL, operatorToken}, newInvoices()}
	for _, step := range []func(context.Context) error{f.refunds, f.report, f.runs, f.payments} {
		if err := step(ctx); err != nil {
			return fmt.Errorf("fill the demo: %w", err)
		}
	}
	return nil
}

// Flow sends about one payment a second, so that the charts keep moving. It returns nil when ctx ends.
func Flow(ctx context.Context, baseURL, clientToken string) error {
	erp, invoices, start := caller{baseURL, clientToken}, newInvoices(), time.Now()
	for {
		_, err := post(ctx, erp, "/payment-attempts", invoices.ordinary())
		if err != nil && ctx.Err() == nil {
			return fmt.Errorf("send demo traffic: %w", err)
		}
		perSecond := 1.3 + 0.6*math.Sin(time.Since(start).Minutes()/3)
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(time.Duration(rand.ExpFloat64() / perSecond * float64(time.Second))):
		}
	}
}

// settle makes a payment and waits for its outcome.
func (f filler) settle(ctx context.Context, method string) (resource, error) {
	a, err := post(ctx, f.erp, "/payment-attempts", f.invoices.next(method))
	if err != nil {
		return a, err
	}
	return f.erp.await(ctx, "/payment-attempts/"+a.ID, func(a resource) bool { return a.Status != attempt.Pending })
}

func (f filler) payments(ctx context.Context) error {
	for i := range payments {
		next := f.invoices.ordinary
		if i%25 == 0 { // apart, lest they trip the breaker
			next = func() request { return f.invoices.next("pm_stuck") }
		}
		if _, err := post(ctx, f.erp, "/payment-attempts", next()); err != nil {
			return err
		}
	}
	return nil
}

func (f filler) refunds(ctx context.Context) error {
	for _, method := range []string{"pm_card", "pm_refund_lose_response", "pm_refund_bounce"} {
		paid, err := f.settle(ctx, method)
		if err != nil {
			return err
		}
		if _, err := post(ctx, f.erp, "/payment-attempts/"+paid.ID+"/refunds", request{Key: "refund-" + paid.ID, Minor: paid.Minor / 2}); err != nil {
			return err
		}
	}
	return nil
}

func (f filler) runs(ctx context.Context) error {
	type run struct {
		Key   string    `json:"idempotency_key"`
		Items []request `json:"items"`
	}
	today, tomorrow := run{Key: "subscriptions-" + f.invoices.series}, run{Key: "direct-debits-" + f.invoices.series}
	for range runItems {
		today.Items = append(today.Items, f.invoices.ordinary())
	}
	twice, unreadable := today.Items[0], f.invoices.next("pm_card")
	twice.Key += "-again"
	unreadable.Currency = "EURO"
	today.Items = append(today.Items, twice, unreadable)
	for range runItems / 4 {
		item := f.invoices.next("pm_card")
		item.NotBefore = time.Now().Add(24 * time.Hour)
		tomorrow.Items = append(tomorrow.Items, item)
	}
	for _, r := range []run{today, tomorrow} {
		if _, err := post(ctx, f.erp, "/payment-runs", r); err != nil {
			return err
		}
	}
	return nil
}

// report uploads a file with a wrong amount, a second charge and a charge that we lack, which each open a case.
func (f filler) report(ctx context.Context) error {
	paid := make([]resource, 12)
	var csv strings.Builder
	csv.WriteString("key,id,status,amount,currency\n")
	row := func(a resource) {
		csv.WriteString(strings.Join([]string{a.ID, a.ProviderRef, "succeeded", a.Amount, a.Currency}, ",") + "\n")
	}
	for i := range paid {
		var err error
		if paid[i], err = f.settle(ctx, "pm_card"); err != nil {
			return err
		}
		if i > 0 {
			row(paid[i])
		}
	}
	wrong, second, stranger := paid[0], paid[1], paid[2]
	wrong.Amount = "1" + wrong.Amount
	second.ProviderRef += "_2"
	stranger.ID, stranger.ProviderRef = string(attempt.NewID(nil, f.invoices.series)), stranger.ProviderRef+"_3"
	row(wrong)
	row(second)
	row(stranger)

	query := url.Values{"provider": {second.Provider}, "file_name": {"settlement-" + time.Now().Format(time.DateOnly) + ".csv"}}
	upload, err := f.operator.do(ctx, http.MethodPost, "/reconciliations?"+query.Encode(), http.Header{"Content-Type": {"text/csv"}}, []byte(csv.String()))
	if err != nil {
		return err
	}
	if _, err := f.operator.await(ctx, "/reconciliations/"+upload.ID, func(r resource) bool { return r.Status != "running" }); err != nil {
		return err
	}
	doubled, err := f.erp.await(ctx, "/payment-attempts/"+second.ID, func(a resource) bool { return a.CaseID != "" })
	if err != nil {
		return err
	}
	_, err = post(ctx, f.operator, "/cases/"+doubled.CaseID+"/proposal", map[string]string{
		"action": string(attempt.Dismiss), "reason": "The provider has refunded the second charge, " + second.ProviderRef + ".",
	})
	return err
}
