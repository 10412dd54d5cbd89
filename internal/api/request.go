package api

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"payonce/internal/attempt"
	"payonce/internal/money"
)

const (
	defaultTimeout = 15 * time.Minute
	runTimeout     = 24 * time.Hour
	maxTimeout     = 366 * 24 * time.Hour
	maxYearsAhead  = 5
)

// wish is a checked request for a payment or refund, before the config has any say.
type wish struct {
	attempt.Meaning
	key      string
	metadata []byte // as sent, where Meaning has the canonical form
	deadline time.Time
	timeout  time.Duration
}

func (f *fields) payment(keyHeader string, timeout time.Duration) (*wish, error) {
	key, err := f.key(keyHeader)
	if err != nil {
		return nil, err
	}
	w := f.wish(key, f.currency(), timeout)
	w.Reference = f.text("reference")
	if strings.TrimSpace(w.Reference) == "" {
		f.fail("reference", "is required")
	}
	w.PaymentMethod, w.Customer = f.token("payment_method"), f.token("customer")
	w.Provider, w.Additional = f.text("provider"), f.flag("additional_payment")
	return w, f.err()
}

func (f *fields) refund(key string, payment *attempt.Attempt) (*wish, error) {
	if c := f.currency(); c != "" && c != payment.Amount.Currency {
		f.fail("currency", "must be the payment's, "+string(payment.Amount.Currency))
	}
	w := f.wish(key, payment.Amount.Currency, defaultTimeout)
	w.PaymentID = payment.ID
	return w, f.err()
}

// wish reads the fields that payments and refunds share.
func (f *fields) wish(key string, currency money.Currency, timeout time.Duration) *wish {
	w := &wish{key: key, deadline: f.time("deadline"), timeout: timeout}
	w.Amount, w.NotBefore, w.Description = f.amount(currency), f.time("not_before"), f.text("description")
	if seconds := f.integer("timeout_seconds"); seconds > 0 {
		w.timeout = time.Duration(seconds) * time.Second
	}
	if f.given("deadline") && f.given("timeout_seconds") {
		f.fail("timeout_seconds", "cannot be given together with deadline")
	}
	// Only upper bounds are checked here: they cannot turn against a later replay.
	start := time.Now()
	if w.NotBefore.After(start) {
		if w.NotBefore.After(start.AddDate(maxYearsAhead, 0, 0)) {
			f.fail("not_before", fmt.Sprintf("must be at most %d years ahead", maxYearsAhead))
		}
		start = w.NotBefore
	}
	if w.deadline.Sub(start) > maxTimeout {
		f.fail("deadline", "must be at most 366 days after not_before, or after now")
	}
	if f.values["metadata"] != nil {
		var err error
		if w.metadata, w.Metadata, err = readMetadata(f.raw["metadata"]); err != nil {
			f.fail("metadata", err.Error())
		}
	}
	return w
}

func (f *fields) currency() money.Currency {
	code := f.text("currency")
	if code == "" {
		return ""
	}
	currency, err := money.ParseCurrency(code)
	if err != nil {
		f.fail("currency", "is "+err.Error())
	}
	return currency
}

func (f *fields) token(name string) string {
	// Some providers' tokens are TYPE:TOKEN.
	if text := f.text(name); isCardNumber(text[strings.LastIndexByte(text, ':')+1:]) {
		f.fail(name, "looks like a card number; send the provider's token, as payonce takes no card data")
	}
	return f.text(name)
}

func (f *fields) amount(currency money.Currency) money.Money {
	switch major, minor := f.given("amount"), f.given("amount_minor"); {
	case major && minor:
		f.fail("amount_minor", "cannot be given together with amount")
	case !major && !minor:
		f.fail("amount", "or amount_minor is required")
	case minor:
		return money.Money{Minor: f.integer("amount_minor"), Currency: currency}
	case f.raw["amount"].Kind() == '0':
		f.restate("amount", "must not be a JSON number, which means different sums to different callers; send "+spellings(string(f.raw["amount"]), currency))
	case f.text("amount") != "" && currency != "":
		sum, err := money.Parse(f.text("amount"), currency)
		if err != nil {
			f.fail("amount", "is refused: "+err.Error())
		} else if sum.Minor == 0 {
			f.fail("amount", "must be above zero")
		}
		return sum
	}
	return money.Money{}
}

// spellings shows the two ways to say what a JSON number may have meant.
func spellings(number string, currency money.Currency) string {
	major, err := money.Parse(number, currency)
	if err != nil || currency == "" || isCardNumber(number) {
		return `a string such as "amount": "10.42", or minor units such as "amount_minor": 1042`
	}
	minor, err := money.ParseMinor(number, currency)
	if err != nil {
		minor = major
	}
	return fmt.Sprintf(`"amount": %s for %s, or "amount_minor": %d for %s`, strconv.Quote(major.Decimal()), major, minor.Minor, minor)
}
