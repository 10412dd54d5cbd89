package report

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"payonce/internal/attempt"
	"payonce/internal/money"
)

// A choice is one of the two ways in which a file may spell its numbers, or its
// dates. Cells that can be read one way only decide it for those that can be read both ways.
type choice struct {
	first, second bool   // some cell reads only this way
	open          *Error // the first cell that reads both ways
}

func (c *choice) decided() bool { return c.first != c.second }

// cells reads typed values from the current record, and notes the first fault.
type cells struct {
	*header
	record []string
	line   int
	fault  *Error

	hints          Hints
	zone           *time.Location
	decimal, order choice
	unknownZone    *Error
	threeDecimals  *Error // the first sum such as 1.250 KWD in a comma-separated file
	currencyText   string // with currency, the last one parsed: files repeat a few
	currencyOfText money.Currency
}

func (c *cells) text(f field) string {
	if i := c.index[f]; i >= 0 && i < len(c.record) {
		return unwrap(c.record[i])
	}
	return ""
}

// unwrap takes off what keeps a spreadsheet from treating text as a number or formula.
func unwrap(cell string) string {
	cell = strings.TrimSpace(cell)
	if len(cell) > 2 && strings.HasPrefix(cell, `="`) && strings.HasSuffix(cell, `"`) {
		return cell[2 : len(cell)-1]
	}
	return strings.TrimPrefix(cell, "'")
}

func (c *cells) errorAt(f field, detail string) *Error {
	return &Error{Line: c.line, Column: c.column(f), Detail: fmt.Sprintf("%.40q %s", c.text(f), detail)}
}

func (c *cells) fail(f field, detail string) {
	if c.fault == nil {
		c.fault = c.errorAt(f, detail)
	}
}

func (c *cells) attemptID(f field) attempt.ID {
	id, _ := attempt.ParseID(strings.Clone(c.text(f))) // or the row would keep its whole line in memory
	return id
}

const maxRefBytes = 255

var scientific = regexp.MustCompile(`^\d[.,]\d+[eE]\+\d+$`)

// ref reads a provider's id. One that a spreadsheet has turned into 4.55557E+15 is lost.
func (c *cells) ref(f field) string {
	ref := c.text(f)
	if len(ref) > maxRefBytes || strings.ContainsFunc(ref, func(r rune) bool { return r < ' ' }) {
		c.fail(f, "is not an id: it is too long or holds a control character")
		return ""
	}
	if strings.Contains(ref, "+") && scientific.MatchString(ref) {
		return ""
	}
	return strings.Clone(ref)
}

// reversalID reads an id that cannot be done without, since it makes a reversal count once.
func (c *cells) reversalID(f field) string {
	id := c.ref(f)
	if id == "" {
		c.fail(f, "is not the reversal's id; upload the file as the provider wrote it, with this column")
	}
	return id
}

func (c *cells) currency(f field) money.Currency {
	if text := c.text(f); text != c.currencyText || text == "" {
		currency, err := money.ParseCurrency(strings.Clone(text))
		if err != nil {
			c.fail(f, "is not an ISO 4217 currency code")
			return ""
		}
		c.currencyText, c.currencyOfText = text, currency
	}
	return c.currencyOfText
}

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

// time reads the row's time. An empty cell gives the zero Time.
func (c *cells) time() time.Time {
	if c.text(fDate) == "" {
		return time.Time{}
	}
	m := splitMoment(c.text(fDate))
	wall := m.dayFirst
	switch {
	case !m.ordered || m.dayFirst.Equal(m.monthFirst):
	case m.monthFirst.IsZero():
		c.order.first = true
	case m.dayFirst.IsZero():
		c.order.second, wall = true, m.monthFirst
	default:
		if c.order.open == nil {
			c.order.open = c.errorAt(fDate, "is ambiguous: the day or the month may come first; upload again with date_order=dmy or date_order=mdy")
		}
		if c.hints.DateOrder == MonthFirst {
			wall = m.monthFirst
		}
	}
	if wall.Year() < 1970 || wall.Year() > 2999 {
		c.fail(fDate, "is not a date such as 2026-03-31 14:05:00")
		return time.Time{}
	}
	return c.inZone(wall, m.zone)
}

func (c *cells) inZone(wall time.Time, zone string) time.Time {
	from := fDate
	switch {
	case zone != "":
	case c.dateInUTC:
		return wall
	default:
		zone, from = c.text(fZone), fZone
	}
	if zone != "" {
		if offset, ok := zoneOffset(zone); ok {
			return wall.Add(-offset)
		}
		if c.hints.TimeZone == "" && c.unknownZone == nil {
			c.unknownZone = c.errorAt(from, "names no single time zone; upload again with a time_zone such as America/Chicago")
		}
	}
	year, month, day := wall.Date()
	return time.Date(year, month, day, wall.Hour(), wall.Minute(), wall.Second(), wall.Nanosecond(), c.zone).UTC()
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
