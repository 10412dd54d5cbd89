package api

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/require"

	"payonce/internal/api/wire"
	"payonce/internal/money"
	"payonce/internal/store"
)

func parsePayment(body string) (*wish, error) {
	f, err := parseFields([]byte(body), schemas()["PaymentRequest"])
	if err != nil {
		return nil, err
	}
	return f.payment("key", defaultTimeout)
}

func paymentWith(members string) string {
	return `{"reference": "INV-1", "payment_method": "pm_1", ` + members + `}`
}

func TestSumsAreExact(t *testing.T) {
	for members, minor := range map[string]int64{
		`"currency": "EUR", "amount": "7.45"`:                    745,
		`"currency": "eur", "amount": "19.99"`:                   1999,
		`"currency": "EUR", "amount": "007.45000"`:               745,
		`"currency": "JPY", "amount": "300.00"`:                  300,
		`"currency": "KWD", "amount": "1.005"`:                   1005,
		`"currency": "EUR", "amount_minor": 1042.0`:              1042,
		`"currency": "EUR", "amount_minor": "0001042"`:           1042,
		`"currency": "EUR", "amount_minor": 999999999999999`:     money.MaxMinor,
		`"currency": "EUR", "amount_minor": "5", "amount": ""`:   5,
		`"currency": "EUR", "amount_minor": null, "amount": "1"`: 100,
	} {
		w, err := parsePayment(paymentWith(members))
		require.NoError(t, err, members)
		require.Equal(t, minor, w.Amount.Minor, members)
	}
}

func TestEachFaultNamesItsFieldAndCause(t *testing.T) {
	const sum = `"currency": "EUR", "amount": "1", `
	for _, test := range []struct{ members, pointer, cause string }{
		{`"currency": "EUR", "amount": "7.455"`, "/amount", "nothing is rounded"},
		{`"currency": "EUR", "amount": "7,45"`, "/amount", "plain decimal"},
		{`"currency": "EUR", "amount": "-1"`, "/amount", "plain decimal"},
		{`"currency": "EUR", "amount": "0.00"`, "/amount", "above zero"},
		{`"currency": "EUR", "amount": 1042`, "/amount", `"amount": "1042.00" for 1042.00 EUR, or "amount_minor": 1042 for 10.42 EUR`},
		{`"currency": "EUR", "amount": 10.42`, "/amount", `"amount": "10.42" for 10.42 EUR, or "amount_minor": 1042`},
		{`"currency": "EUR", "amount": 1e999`, "/amount", "amount_minor"},
		{`"currency": "EUR", "amount": true`, "/amount", "string"},
		{`"currency": "EUR"`, "/amount", "required"},
		{`"currency": "EUR", "amount_minor": 1042.0000000000000001`, "/amount_minor", "whole number"},
		{`"currency": "EUR", "amount_minor": 1.0e3`, "/amount_minor", "whole number"},
		{`"currency": "EUR", "amount_minor": 0`, "/amount_minor", "at least 1"},
		{`"currency": "EUR", "amount_minor": 1000000000000000`, "/amount_minor", "at most 999999999999999"},
		{`"currency": "EUR", "amount_minor": [1]`, "/amount_minor", "integer"},
		{`"currency": "EURO", "amount": "1"`, "/currency", "ISO 4217"},
		{`"amount": "1"`, "/currency", "required"},
		{sum + `"amount_minor": 100`, "/amount_minor", "together"},
		{sum + `"a/b": 1`, "/a~1b", "not a known field"},
		{sum + `"description": "a\u0000b"`, "/description", "NUL"},
		{sum + `"description": "` + strings.Repeat("é", 1001) + `"`, "/description", "1000 characters"},
		{sum + `"deadline": "2030-01-01T00:00:00"`, "/deadline", "offset"},
		{sum + `"deadline": "0001-01-01T00:00:00Z"`, "/deadline", "1970"},
		{sum + `"deadline": "9999-01-01T00:00:00Z"`, "/deadline", "366 days"},
		{sum + `"not_before": "9999-01-01T00:00:00Z"`, "/not_before", "5 years"},
		{sum + `"deadline": "2020-01-01T00:00:00Z", "timeout_seconds": 60`, "/timeout_seconds", "together"},
		{sum + `"additional_payment": "yes"`, "/additional_payment", "boolean"},
		{sum + `"customer": "4242 4242 4242 4242"`, "/customer", "card number"},
		{sum + `"customer": "scheme:4242424242424242"`, "/customer", "card number"},
		{sum + `"idempotency_key": "clé"`, "/idempotency_key", "ASCII"},
		{sum + `"metadata": "x"`, "/metadata", "object"},
		{sum + `"metadata": {"a\u0000": 1}`, "/metadata", "NUL"},
		{sum + `"metadata": {"a": "` + strings.Repeat("x", maxMetadataBytes) + `"}`, "/metadata", "16 KiB"},
		{sum + `"metadata": {"a": ` + strings.Repeat("[", 16) + strings.Repeat("]", 16) + `}`, "/metadata", "16 deep"},
	} {
		_, err := parsePayment(paymentWith(test.members))
		require.Error(t, err, test.members)
		p := problemOf(err)
		require.Equal(t, 422, p.Status, test.members)
		require.Len(t, p.Errors, 1, p.Detail)
		require.Equal(t, test.pointer, p.Errors[0].Pointer)
		require.Contains(t, p.Errors[0].Detail, test.cause)
	}
}

func TestMalformedJSONSaysWhy(t *testing.T) {
	for body, cause := range map[string]string{
		``:                                     "empty",
		`[]`:                                   "one JSON object",
		`{"amount": "1"`:                       "unexpected EOF",
		`{"amount": "1",}`:                     "at byte",
		`{} {}`:                                "goes on",
		`{"amount": "1", "\u0061mount": "2"}`:  "/amount is given twice",
		`{"metadata": {"a": 1, "a": 2}}`:       "/metadata/a is given twice",
		"{\"reference\": \"\xe9\"}":            "invalid UTF-8",
		`{"reference": "\ud800"}`:              "surrogate",
		`{"a": ` + strings.Repeat("[", 60_000): "depth",
	} {
		_, err := parsePayment(body)
		require.ErrorContains(t, err, cause)
		require.Equal(t, 400, problemOf(err).Status)
	}
}

func TestMetadataKeepsDigitsAndIsComparedByMeaning(t *testing.T) {
	stored, canonical, err := readMetadata(jsontext.Value(`{"z": 10.10, "gone": null, "id": 12345678901234567891, "l": [null, {"n": null}]}`))
	require.NoError(t, err)
	require.Equal(t, `{"z":10.10,"id":12345678901234567891,"l":[null,{}]}`, string(stored))
	require.Equal(t, `{"id":12345678901234567891,"l":[null,{}],"z":10.1}`, string(canonical))

	stored, canonical, err = readMetadata(jsontext.Value(`{"gone": null}`))
	require.NoError(t, err)
	require.Nil(t, stored)
	require.Nil(t, canonical)
}

func TestCardNumbersAreToldFromTokens(t *testing.T) {
	for text, card := range map[string]bool{
		"4242424242424242": true, "5555-5555-5555-4444": true, "3782 822463 10005": true, "2223003122003222": true,
		"4242424242424241": false, "8415718415172204": false, "pm_4242": false, "424242424242": false, "": false,
	} {
		require.Equal(t, card, isCardNumber(text), text)
	}
}

func TestPreferWait(t *testing.T) {
	for header, seconds := range map[string]time.Duration{
		"wait=5": 5, "respond-async, Wait = \"7\"; x=y": 7, "wait=3, wait=9": 3, "wait=61": 60,
		"wait=99999999999999999999": 60, "wait=-1": 0, "wait=soon": 0, "wait": 0, "nowait=5": 0, "": 0,
	} {
		require.Equal(t, seconds*time.Second, parseWait(header), header)
	}
}

func FuzzPayment(f *testing.F) {
	f.Add(paymentWith(`"currency": "EUR", "amount": "10.42", "metadata": {"a": [1, null, {"b": null}]}`))
	f.Add(paymentWith(`"currency": "jpy", "amount_minor": "300", "timeout_seconds": "60", "additional_payment": "true"`))
	f.Add(paymentWith(`"amount": 1.5, "not_before": "2030-01-01T00:00:00+01:00", "4242424242424242": []`))
	f.Fuzz(func(t *testing.T, body string) {
		w, err := parsePayment(body)
		if err != nil {
			p := problemOf(err)
			require.Contains(t, []int{400, 422}, p.Status)
			shown, err := wire.Marshal(&p.Problem)
			require.NoError(t, err)
			require.NotContains(t, string(shown), "4242424242424242")
			return
		}
		require.True(t, jsontext.Value(body).IsValid())
		require.True(t, w.Amount.Minor > 0 && w.Amount.Minor <= money.MaxMinor && w.Amount.Currency != "")
		require.True(t, w.Reference != "" && w.PaymentMethod != "" && w.timeout > 0)
		require.True(t, store.Storable(w.Reference+w.PaymentMethod+w.Customer+w.Provider+w.Description))
		require.True(t, w.metadata == nil || jsontext.Value(w.metadata).IsValid())
	})
}

func FuzzKey(f *testing.F) {
	for _, seed := range []string{`pay_1`, `"pay 1"`, `"a\"b\\"`, `"a`, `"a"b`, `""`, `"\n"`, "é"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, header string) {
		key, ok := parseKey(header)
		if !ok {
			require.True(t, !isKey(header) || header[0] == '"')
			return
		}
		require.True(t, isKey(key))
		require.Contains(t, []string{key, strconv.Quote(key)}, header)
	})
}

func FuzzPrefer(f *testing.F) {
	f.Add(`respond-async, wait="10";a=b`, uint16(7))
	f.Fuzz(func(t *testing.T, header string, seconds uint16) {
		wait := parseWait(header)
		require.True(t, wait >= 0 && wait <= time.Minute)
		require.Equal(t, time.Duration(min(seconds, 60))*time.Second, parseWait(fmt.Sprintf("wait=%d,%s", seconds, header)))
	})
}
