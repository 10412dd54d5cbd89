package adyen

import "payonce/internal/money"

// amount is a sum in Adyen's minor units.
type amount struct {
	Currency string `json:"currency"`
	Value    int64  `json:"value"`
}

// exponents are Adyen's departures from ISO 4217.
var exponents = map[money.Currency]int{"CLP": 2, "CVE": 0, "IDR": 0, "ISK": 2}

// noCurrency is ISO 4217's code for "none". No attempt is in it.
const noCurrency money.Currency = "XXX"

func exponent(c money.Currency) int {
	if places, ok := exponents[c]; ok {
		return places
	}
	return c.Exponent()
}

// money converts exactly. A sum that no attempt can have, such as half a króna,
// comes back in noCurrency: it then conflicts, where rounding might make it match.
func (a amount) money() money.Money {
	if c, err := money.ParseCurrency(a.Currency); err == nil {
		sum, exact := money.FromExponent(a.Value, exponent(c), c)
		if exact && sum.Minor >= 0 && sum.Minor <= money.MaxMinor {
			return sum
		}
	}
	return money.Money{Minor: min(max(a.Value, 1), money.MaxMinor), Currency: noCurrency}
}

// ifStated serves replies that move no money, where Adyen leaves the sum out or gives zero.
func (a amount) ifStated() money.Money {
	if a.Value == 0 {
		return money.Money{}
	}
	return a.money()
}
