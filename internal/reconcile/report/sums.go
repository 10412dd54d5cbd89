package report

import (
	"fmt"
	"strings"

	"payonce/internal/money"
)

// money reads a signed sum in major units. An empty cell gives the zero Money.
func (c *cells) money(amount, currencyField field) money.Money {
	if c.text(amount) == "" {
		return money.Money{}
	}
	currency := c.currency(currencyField)
	n := splitNumber(c.text(amount), currency)
	decimal := n.point
	switch {
	case n.point == "" && n.comma == "":
		c.fail(amount, "is not a number")
	case n.point == n.comma:
	case n.comma == "":
		c.decimal.first = true
	case n.point == "":
		c.decimal.second, decimal = true, n.comma
	default:
		c.noteOpenNumber(amount, currency, n)
		if c.hints.Decimal == Comma {
			decimal = n.comma
		}
	}
	if decimal == "" || currency == "" {
		return money.Money{}
	}
	sum, err := money.Parse(decimal, currency)
	if err != nil {
		c.fail(amount, "cannot be booked: "+err.Error())
		return money.Money{}
	}
	if n.negative {
		sum.Minor = -sum.Minor
	}
	return sum
}

func (c *cells) noteOpenNumber(f field, currency money.Currency, n number) {
	first := &c.decimal.open
	if c.delimiter == ',' && currency.Exponent() == 3 && strings.Contains(c.text(f), ".") {
		first = &c.threeDecimals // as every provider writes dinars
	}
	if *first == nil {
		*first = c.errorAt(f, fmt.Sprintf("is ambiguous: it is %s with a decimal point and %s with a decimal comma; upload again with decimal=point or decimal=comma", n.point, n.comma))
	}
}

// required is money where an empty cell is a fault.
func (c *cells) required(amount, currency field) money.Money {
	if c.text(amount) == "" {
		c.fail(amount, "is not a number")
	}
	return c.money(amount, currency)
}

// shown reads a sum that is only displayed, so that a fault in it is none.
func (c *cells) shown(amount, currency field) money.Money {
	fault := c.fault
	sum := c.money(amount, currency)
	c.fault = fault
	return sum
}

func unsigned(m money.Money) money.Money {
	m.Minor = max(m.Minor, -m.Minor)
	return m
}

// plus adds sums of one currency, either of which may be unstated.
func plus(a, b money.Money) money.Money {
	if a.Currency == "" {
		return b
	}
	a.Minor += b.Minor
	return a
}

func negated(m money.Money) money.Money {
	m.Minor = -m.Minor
	return m
}

// ifStated serves rows on which no money moved, where a zero is no claim about the amount.
func ifStated(m money.Money) money.Money {
	if m.Minor == 0 {
		return money.Money{}
	}
	return unsigned(m)
}
