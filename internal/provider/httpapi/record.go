package httpapi

import (
	"errors"
	"strings"
	"time"
	"unicode"

	"github.com/go-json-experiment/json"

	"payonce/internal/attempt"
	"payonce/internal/money"
)

const (
	maxTextBytes = 255
	maxReversals = 100
)

type record struct {
	ID          string `json:"id"`
	Key         string `json:"key"`
	Status      string `json:"status"`
	AmountMinor int64  `json:"amount_minor"`
	Currency    string `json:"currency"`
	Code        string `json:"code"`
	Reversals   []struct {
		ID          string    `json:"id"`
		AmountMinor int64     `json:"amount_minor"`
		At          time.Time `json:"at"`
	} `json:"reversals"`
}

var findings = map[string]attempt.Finding{
	"succeeded":  attempt.FoundSucceeded,
	"declined":   attempt.FoundDeclined,
	"processing": attempt.FoundProcessing,
	"fenced":     attempt.FoundFenced,
}

// parseRecord reads a reply or webhook. Its errors are stored and shown, so they quote nothing of the body.
func parseRecord(body []byte) (key string, evidence attempt.Evidence, err error) {
	var r record
	if err := json.Unmarshal(body, &r); err != nil {
		return "", attempt.Evidence{}, errors.New("malformed JSON, or a member of the wrong type")
	}
	evidence, err = r.evidence()
	return r.Key, evidence, err
}

func (r *record) evidence() (attempt.Evidence, error) {
	var none attempt.Evidence
	finding, known := findings[r.Status]
	currency, currencyErr := money.ParseCurrency(r.Currency)
	switch {
	case !isText(r.Key):
		return none, errors.New("key must be 1 to 255 bytes of text")
	case !known:
		return none, errors.New("status must be succeeded, declined, processing or fenced")
	case len(r.Reversals) > 0 && finding != attempt.FoundSucceeded:
		return none, errors.New("only a succeeded record can have reversals")
	case finding == attempt.FoundFenced:
		return attempt.Evidence{Finding: finding}, nil
	case !isText(r.ID):
		return none, errors.New("id must be 1 to 255 bytes of text")
	case !isAmount(r.AmountMinor):
		return none, errors.New("amount_minor must be a positive integer of at most 15 digits")
	case currencyErr != nil:
		return none, errors.New("currency must be an ISO 4217 code")
	case len(r.Reversals) > maxReversals:
		return none, errors.New("more than 100 reversals")
	}
	evidence := attempt.Evidence{
		Finding:     finding,
		ProviderRef: r.ID,
		Code:        textOrNothing(r.Code),
		Amount:      money.Money{Minor: r.AmountMinor, Currency: currency},
	}
	for _, reversal := range r.Reversals {
		if !isText(reversal.ID) || !isAmount(reversal.AmountMinor) {
			return none, errors.New("a reversal needs an id and a positive amount_minor")
		}
		evidence.Reversals = append(evidence.Reversals, attempt.Reversal{ID: reversal.ID, Minor: reversal.AmountMinor, At: reversal.At})
	}
	return evidence, nil
}

// errorCode is the optional "code" of an error reply.
func errorCode(body []byte) string {
	var reply struct {
		Code string `json:"code"`
	}
	if json.Unmarshal(body, &reply) != nil {
		return ""
	}
	return textOrNothing(reply.Code)
}

// textOrNothing drops an unusable code, which is no reason to disbelieve an outcome.
func textOrNothing(s string) string {
	if isText(s) {
		return s
	}
	return ""
}

func isText(s string) bool {
	return s != "" && len(s) <= maxTextBytes && !strings.ContainsFunc(s, unicode.IsControl)
}

func isAmount(minor int64) bool { return minor > 0 && minor <= money.MaxMinor }
