package stripe

import (
	"errors"
	"fmt"

	"payonce/internal/money"
	"payonce/internal/provider"
)

// exponent gives the decimal places of a currency's amounts at Stripe. It reports
// false where Stripe does not say, since a guess could charge a hundred times the sum.
func exponent(c money.Currency) (int, bool) {
	switch c {
	case "BIF", "CLP", "DJF", "GNF", "JPY", "KMF", "KRW", "MGA", "PYG", "RWF", "VND", "VUV", "XAF", "XOF", "XPF":
		return 0, true
	case "BHD", "JOD", "KWD", "OMR", "TND":
		return 3, true
	case "ISK":
		return 2, true
	case "UGX": // documented both with no decimals and with two
		return 0, false
	}
	return 2, c.Exponent() == 2
}

func sendable(code string) bool {
	currency, err := money.ParseCurrency(code)
	_, known := exponent(currency)
	return err == nil && known
}

func toUnits(m money.Money) (int64, error) {
	places, known := exponent(m.Currency)
	if !known {
		return 0, &provider.OrderError{Field: "currency", Detail: fmt.Sprintf("Stripe documents no single unit for %s, so it is not sent", m.Currency)}
	}
	units, exact := m.InExponent(places)
	var detail string
	switch {
	case !exact && places > m.Currency.Exponent():
		detail = "too large for Stripe"
	case !exact:
		detail = fmt.Sprintf("Stripe takes whole %s only, and nothing is rounded", m.Currency)
	case places == 3 && units%10 != 0:
		detail = fmt.Sprintf("Stripe takes %s to two decimal places only, and nothing is rounded", m.Currency)
	default:
		return units, nil
	}
	return 0, &provider.OrderError{Field: "amount", Detail: detail}
}

func fromUnits(units int64, code string) (money.Money, error) {
	currency, err := money.ParseCurrency(code)
	if err != nil {
		return money.Money{}, fmt.Errorf("its currency is %w", err)
	}
	places, known := exponent(currency)
	m, exact := money.FromExponent(units, places, currency)
	if !known || !exact || m.Minor < 1 || m.Minor > money.MaxMinor {
		return money.Money{}, errors.New("its amount is not a positive sum in its currency")
	}
	return m, nil
}
