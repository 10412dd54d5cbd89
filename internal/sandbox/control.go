package sandbox

import (
	"cmp"
	"encoding/csv"
	"errors"
	"net/http"
	"strconv"
	"time"

	"payonce/internal/money"
)

// control changes a record by hand, and tells of it by webhook unless ?webhook=false.
func (s *Sandbox) control(w http.ResponseWriter, r *http.Request) {
	if !s.authorized(r) {
		writeJSON(w, http.StatusUnauthorized, failure{"bad_token", "the bearer token is not the sandbox's"})
		return
	}
	key, query := r.PathValue("key"), r.URL.Query()
	amount, badAmount := strconv.ParseInt(cmp.Or(query.Get("amount_minor"), "0"), 10, 64)
	webhook, badWebhook := strconv.ParseBool(cmp.Or(query.Get("webhook"), "true"))
	if badAmount != nil || badWebhook != nil {
		writeJSON(w, http.StatusBadRequest, failure{"bad_query", "amount_minor is an integer, and webhook is true or false"})
		return
	}
	var err error
	switch r.PathValue("action") {
	case "settle":
		err = s.Settle(key, Succeeded)
	case "decline":
		err = s.Settle(key, Declined)
	case "reverse":
		err = s.Reverse(key, amount)
	case "reveal":
		if s.Entry(key).Status == "" {
			err = ErrNoRecord
		}
	default:
		writeJSON(w, http.StatusNotFound, failure{"no_such_action", "the actions are settle, decline, reverse and reveal"})
		return
	}
	if errors.Is(err, ErrNoRecord) {
		writeJSON(w, http.StatusNotFound, failure{"not_found", err.Error()})
		return
	}
	if err != nil {
		writeJSON(w, http.StatusConflict, failure{"not_allowed", err.Error()})
		return
	}
	if webhook {
		err = s.Deliver(r.Context(), key)
	}
	s.Answer(key)
	if err != nil && !errors.Is(err, errNoWebhooks) {
		writeJSON(w, http.StatusBadGateway, failure{"webhook_failed", "the record has changed, but: " + err.Error()})
		return
	}
	writeJSON(w, http.StatusOK, s.Entry(key))
}

type ledgerPage struct {
	Totals
	Entries []Entry `json:"entries"`
}

// ledgerPageSize keeps an unfiltered answer readable. The report lists everything.
const ledgerPageSize = 1000

func (s *Sandbox) serveLedger(w http.ResponseWriter, r *http.Request) {
	var page ledgerPage
	if query := r.URL.Query(); query.Has("key") {
		if e := s.Entry(query.Get("key")); e.Key != "" {
			page = ledgerPage{e.Totals, []Entry{e}}
		}
	} else {
		s.mu.Lock()
		page.Totals = s.totals
		for _, e := range s.order[max(0, len(s.order)-ledgerPageSize):] {
			page.Entries = append(page.Entries, e.Entry)
		}
		s.mu.Unlock()
	}
	writeJSON(w, http.StatusOK, page)
}

func (s *Sandbox) serveReport(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "text/csv; charset=utf-8")
	out := csv.NewWriter(w)
	defer out.Flush()
	if out.Write([]string{"key", "id", "status", "amount", "currency", "date"}) != nil {
		return
	}
	for _, e := range s.Ledger() {
		if e.ID == "" {
			continue
		}
		amount := money.Money{Minor: e.AmountMinor, Currency: e.Currency}.Decimal()
		if out.Write([]string{e.Key, e.ID, string(e.Status), amount, string(e.Currency), e.At.Format(time.RFC3339)}) != nil {
			return
		}
	}
}
