package demo

import (
	cryptorand "crypto/rand"
	"fmt"
	"math/rand/v2"
)

// invoices makes up payment requests. Its series keeps them apart from an earlier demo's in the same database.
type invoices struct {
	series string
	n      int
}

func newInvoices() *invoices { return &invoices{series: cryptorand.Text()[:5]} }

var (
	currencies = []string{"EUR", "EUR", "EUR", "EUR", "USD", "USD", "GBP", "JPY"}
	goods      = []string{"Annual licence", "Support plan", "Spare parts", "Freight", "Consulting days", "Equipment rental"}
)

func (i *invoices) next(method string) request {
	i.n++
	r := request{
		Key: fmt.Sprintf("demo-%s-%04d", i.series, i.n), Reference: fmt.Sprintf("INV-%s-%04d", i.series, i.n),
		Minor: 1_500 + int64(rand.ExpFloat64()*60_000), Currency: currencies[i.n%len(currencies)],
		Method: method, Description: goods[rand.IntN(len(goods))],
	}
	if method == "pm_stuck" || method == "pm_unknown" {
		r.TimeoutSeconds = 8 // so that sending soon stops
	}
	return r
}

// mishaps are the sandbox's behaviours in every hundred ordinary payments. All end by themselves.
var mishaps = map[int]string{
	3: "pm_decline", 19: "pm_decline", 38: "pm_decline", 57: "pm_decline", 82: "pm_decline",
	11: "pm_lose_response", 45: "pm_500_after", 70: "pm_500_before", 91: "pm_reject",
	7: "pm_slow", 33: "pm_slow", 64: "pm_slow_decline", 26: "pm_returned", 76: "pm_unknown",
}

func (i *invoices) ordinary() request {
	if method, ok := mishaps[i.n%100]; ok {
		return i.next(method)
	}
	return i.next("pm_card")
}
