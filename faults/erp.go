package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"

	"payonce/faults/check"
)

type request struct {
	Key           string    `json:"idempotency_key"`
	AmountMinor   int64     `json:"amount_minor"`
	Reference     string    `json:"reference,omitzero"`
	Currency      string    `json:"currency,omitzero"`
	Provider      string    `json:"provider,omitzero"`
	PaymentMethod string    `json:"payment_method,omitzero"`
	Customer      string    `json:"customer,omitzero"`
	Timeout       int       `json:"timeout_seconds"`
	NotBefore     time.Time `json:"not_before,omitzero"`

	impatient bool // its first try is given up within milliseconds
}

// invoice is the story of one invoice at an ERP with bad habits.
type invoice struct {
	*world
	dice      *rand.Rand
	reference string
	keys      int
}

func (v *invoice) chance(percent int) bool { return v.dice.IntN(100) < percent }

func (v *invoice) request(amountMinor int64) request {
	v.keys++
	r := request{Key: fmt.Sprintf("%s/%d", v.reference, v.keys), AmountMinor: amountMinor, Timeout: 60, impatient: v.chance(10)}
	if v.chance(25) {
		r.Timeout = 1 + v.dice.IntN(3)
	}
	return r
}

// payment is a request under a new key, at any provider.
func (v *invoice) payment() request {
	b := v.banks[v.dice.IntN(len(v.banks))]
	r := v.request(100 + v.dice.Int64N(100_000))
	r.Reference, r.Currency, r.Provider, r.Customer, r.PaymentMethod = v.reference, "EUR", b.name, b.customer, b.pays
	switch roll := v.dice.IntN(100); {
	case roll < 8:
		r.PaymentMethod = b.declined
	case roll < 13:
		r.PaymentMethod = b.slow
	case roll < 18:
		r.NotBefore = time.Now().Add(time.Second).Truncate(time.Millisecond)
	case roll < 28:
		r.Reference = " " + strings.ToLower(r.Reference)
	}
	return r
}

func (v *invoice) tell(ctx context.Context) {
	if v.chance(1) {
		v.postRun(ctx)
		return
	}
	first := v.payment()
	racers := []request{first}
	switch {
	case v.chance(6): // a double click
		racers = append(racers, first)
	case v.chance(8): // a second clerk
		racers = append(racers, v.payment())
	}
	a := v.race(ctx, "/payment-attempts", racers)
	if a == nil {
		return
	}
	path := "/payment-attempts/" + a.ID
	if v.chance(6) {
		v.look(ctx, call{method: http.MethodPost, path: path + "/cancel", header: v.clientToken})
	}
	if v.chance(65) {
		return // it leaves the rest to the feed
	}
	if a = v.await(ctx, a); v.chance(10) {
		v.glimpse(ctx, a.ID)
	}
	switch {
	case a.Status != check.Succeeded || v.chance(10): // rightly or not, it pays again
		v.submit(ctx, "/payment-attempts", v.payment())
	case v.chance(10):
		v.submit(ctx, "/payment-attempts", first)
	case v.chance(10):
		v.bank(a.Provider).reverse(a.ID)
		sleep(ctx, 300*time.Millisecond)
		v.submit(ctx, "/payment-attempts", v.payment())
	case v.chance(50):
		v.refund(ctx, a)
	}
}

// refund asks for 70% up to three times, of which one at most may stand.
func (v *invoice) refund(ctx context.Context, payment *check.Attempt) {
	path, part := "/payment-attempts/"+payment.ID+"/refunds", payment.AmountMinor*7/10
	refund := v.race(ctx, path, []request{v.request(part), v.request(part)})
	if refund == nil || v.chance(50) {
		return
	}
	if refund = v.await(ctx, refund); refund.Status == check.Succeeded && v.chance(30) {
		v.bank(refund.Provider).reverse(refund.ID)
		sleep(ctx, 300*time.Millisecond)
	}
	v.submit(ctx, path, v.request(part))
}

// race submits the requests at once, and gives an attempt that was accepted, if any.
func (v *invoice) race(ctx context.Context, path string, requests []request) *check.Attempt {
	accepted := make([]*check.Attempt, len(requests))
	var racing sync.WaitGroup
	for i, r := range requests {
		racing.Go(func() { accepted[i] = v.submit(ctx, path, r) })
	}
	racing.Wait()
	for _, a := range accepted {
		if a != nil {
			return a
		}
	}
	return nil
}

// submit repeats a request under its key a few times, and then gives up, not knowing.
func (v *invoice) submit(ctx context.Context, path string, r request) *check.Attempt {
	c := call{method: http.MethodPost, path: path, header: v.clientToken, body: encode(r)}
	for try := range 6 {
		if c.timeout = 0; r.impatient && try == 0 {
			c.timeout = time.Millisecond + v.upTo(30*time.Millisecond)
		}
		a, again := v.look(ctx, c)
		if a != nil {
			v.witness.accept(check.Acceptance{ID: a.ID, Key: r.Key, AmountMinor: r.AmountMinor})
		}
		if !again || !sleep(ctx, 20*time.Millisecond<<try) {
			return a
		}
	}
	return nil
}

func (v *invoice) await(ctx context.Context, a *check.Attempt) *check.Attempt {
	if now, _ := v.look(ctx, call{method: http.MethodGet, path: "/payment-attempts/" + a.ID, header: v.clientToken, wait: 2}); now != nil {
		return now
	}
	return a
}

// look makes a call that answers with an attempt, and notes what it shows.
func (v *invoice) look(ctx context.Context, c call) (a *check.Attempt, again bool) {
	r := v.fleet.try(ctx, c)
	switch {
	case r.transient() || r.status == http.StatusConflict:
		return nil, r.transient()
	case r.status/100 != 2 || json.Unmarshal(r.body, &a) != nil:
		v.witness.complain("P2", "%s %s was answered %d: %s", c.method, c.path, r.status, r.body)
		return nil, false
	}
	v.witness.note(func(run *check.Run) { run.Seen = append(run.Seen, *a) })
	return a, false
}

func (v *invoice) glimpse(ctx context.Context, id string) {
	var rows page[check.Row]
	r := v.fleet.try(ctx, pageCall(v.clientToken, "/payment-attempts/"+id+"/history", "", ""))
	if r.status == http.StatusOK && json.Unmarshal(r.body, &rows) == nil {
		v.witness.note(func(run *check.Run) { run.Glimpsed[id] = rows.Data })
	}
}

// postRun sends a payment run in which each invoice is listed twice.
func (v *invoice) postRun(ctx context.Context) {
	run := struct {
		Key   string    `json:"idempotency_key"`
		Items []request `json:"items"`
	}{Key: v.reference}
	for i := range 20 {
		item := v.payment()
		item.Reference += fmt.Sprint("-", i/2)
		run.Items = append(run.Items, item)
	}
	accepted, err := fetch[struct {
		Items []struct {
			ID string `json:"attempt_id"`
		} `json:"items"`
	}](ctx, v.fleet, call{method: http.MethodPost, path: "/payment-runs", header: v.clientToken, body: encode(run)})
	if err != nil {
		return // a refusal is already a complaint
	}
	for i, item := range accepted.Items {
		if item.ID != "" {
			v.witness.accept(check.Acceptance{ID: item.ID, Key: run.Items[i].Key, AmountMinor: run.Items[i].AmountMinor})
		}
	}
}

func encode[T any](request T) []byte {
	body, err := json.Marshal(request)
	if err != nil {
		panic(err) // these are our own types and text
	}
	return body
}
