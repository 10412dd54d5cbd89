// Package money holds exact sums: whole minor units of an ISO 4217 currency.
package money

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/bojanz/currency"
)

// MaxMinor keeps every sum exact in a client that reads JSON numbers as doubles.
const MaxMinor = 999_999_999_999_999

// Currency is an upper-case ISO 4217 code.
type Currency string

// Money is a sum in the minor units that ISO 4217 gives its currency.
type Money struct {
	Minor    int64
	Currency Currency
}

// ParseCurrency accepts an ISO 4217 code in any letter case.
func ParseCurrency(code string) (Currency, error) {
	upper := strings.ToUpper(code)
	if len(code) != 3 || !currency.IsValid(upper) {
		return "", errors.New("not an ISO 4217 currency code")
	}
	return Currency(upper), nil
}

// Exponent is the number of decimal places in the currency's major unit.
// Stored sums depend on it, so a test pins the library's table to ISO 4217.
func (c Currency) Exponent() int {
	digits, _ := currency.GetDigits(string(c))
	return int(digits)
}

// Parse reads an unsigned decimal in major units, such as "10.42". It never rounds.
func Parse(decimal string, c Currency) (Money, error) {
	whole, fraction, hasPoint := strings.Cut(decimal, ".")
	if !isDigits(whole) || (hasPoint && !isDigits(fraction)) {
		return Money{}, errors.New(`not a plain decimal such as "10.42"`)
	}
	fraction = strings.TrimRight(fraction, "0")
	exponent := c.Exponent()
	if len(fraction) > exponent {
		return Money{}, fmt.Errorf("%s has %d decimal places, and nothing is rounded", c, exponent)
	}
	return ParseMinor(whole+fraction+strings.Repeat("0", exponent-len(fraction)), c)
}

// ParseMinor reads a string of digits as minor units.
func ParseMinor(digits string, c Currency) (Money, error) {
	if !isDigits(digits) {
		return Money{}, errors.New("not a whole number of minor units")
	}
	minor, err := strconv.ParseInt(digits, 10, 64)
	if err != nil || minor > MaxMinor {
		return Money{}, errors.New("more than 15 digits in minor units")
	}
	return Money{Minor: minor, Currency: c}, nil
}

func isDigits(s string) bool {
	return s != "" && strings.Trim(s, "0123456789") == ""
}

// Decimal spells the sum in major units, with all of the currency's decimal places.
func (m Money) Decimal() string {
	digits, negative := strings.CutPrefix(strconv.FormatInt(m.Minor, 10), "-")
	if exponent := m.Currency.Exponent(); exponent > 0 {
		digits = strings.Repeat("0", max(0, exponent+1-len(digits))) + digits
		digits = digits[:len(digits)-exponent] + "." + digits[len(digits)-exponent:]
	}
	if negative {
		return "-" + digits
	}
	return digits
}

func (m Money) String() string { return m.Decimal() + " " + string(m.Currency) }

// InExponent gives the sum in units of 10^-exponent, for a provider that departs
// from ISO 4217. It reports false when that would round or pass MaxMinor.
func (m Money) InExponent(exponent int) (int64, bool) {
	return rescale(m.Minor, exponent-m.Currency.Exponent())
}

// FromExponent is the inverse of InExponent.
func FromExponent(units int64, exponent int, c Currency) (Money, bool) {
	minor, exact := rescale(units, c.Exponent()-exponent)
	return Money{Minor: minor, Currency: c}, exact
}

func rescale(n int64, places int) (int64, bool) {
	for ; places > 0; places-- {
		if n > MaxMinor/10 || n < -MaxMinor/10 {
			return 0, false
		}
		n *= 10
	}
	for ; places < 0; places++ {
		if n%10 != 0 {
			return 0, false
		}
		n /= 10
	}
	return n, -MaxMinor <= n && n <= MaxMinor
}
