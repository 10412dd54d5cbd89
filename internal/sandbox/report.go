package sandbox

import (
	"encoding/csv"
	"net/http"
	"time"

	"payonce/internal/money"
)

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
