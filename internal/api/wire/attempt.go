// Package wire holds the types and routes generated from api/openapi.yaml, and
// the conversions to them. Replies and notifications share it, so they cannot differ.
package wire

//go:generate go tool oapi-codegen -config codegen.yaml ../../../api/openapi.yaml

import (
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"payonce/internal/attempt"
	"payonce/internal/money"
)

// Marshal encodes a wire type. Broken UTF-8 in a provider's text is replaced,
// so that it cannot make an attempt or a page of the feed unreadable.
func Marshal[T any](value *T) ([]byte, error) {
	return json.Marshal(value, jsontext.AllowInvalidUTF8(true))
}

// FromAttempt is the attempt as clients see it.
func FromAttempt(a *attempt.Attempt) Attempt {
	out := Attempt{
		ID:                string(a.ID),
		Kind:              Kind(a.Kind),
		Status:            Status(a.Status),
		Reason:            Reason(a.Reason),
		Version:           a.Version,
		Sends:             a.Sends,
		IdempotencyKey:    a.Key,
		Reference:         a.Reference,
		Amount:            a.Amount.Decimal(),
		AmountMinor:       a.Amount.Minor,
		Currency:          string(a.Amount.Currency),
		Provider:          a.Provider,
		PaymentID:         string(a.PaymentID),
		RunID:             a.RunID,
		Description:       a.Description,
		Metadata:          a.Metadata,
		NotBefore:         a.NotBefore.UTC(),
		Deadline:          a.Deadline.UTC(),
		ProviderReference: a.ProviderRef,
		ProviderCode:      a.ProviderCode,
		LastError:         a.LastError,
		RefundedMinor:     a.RefundedMinor,
		CaseID:            string(a.CaseID),
		ResolvedBy:        Source(a.ResolvedBy),
		ResolvedAt:        a.ResolvedAt.UTC(),
		CreatedAt:         a.CreatedAt.UTC(),
		UpdatedAt:         a.UpdatedAt.UTC(),
		ErasedAt:          a.ErasedAt.UTC(),
	}
	for _, r := range a.Reversals {
		sum := money.Money{Minor: r.Minor, Currency: a.Amount.Currency}
		out.Reversals = append(out.Reversals, Reversal{ID: r.ID, Amount: sum.Decimal(), AmountMinor: r.Minor, At: r.At.UTC(), UndoneAt: r.UndoneAt.UTC()})
	}
	return out
}

// FromEntry is a history row as clients see it.
func FromEntry(e *attempt.Entry) HistoryEntry {
	ms := func(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }
	return HistoryEntry{
		Number: e.N,
		At:     e.At.UTC(),
		Type:   string(e.Type),
		Source: Source(e.Source),
		Actor:  e.Actor,
		Status: Status(e.Status),
		Reason: Reason(e.Reason),
		Detail: e.Detail,
		Timing: Timing{DNSMs: ms(e.Timing.DNS), ConnectMs: ms(e.Timing.Connect), TLSMs: ms(e.Timing.TLS), TotalMs: ms(e.Timing.Total)},
	}
}
