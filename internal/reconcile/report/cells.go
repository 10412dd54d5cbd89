package report

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"time"

	"payonce/internal/attempt"
	"payonce/internal/config"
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
	if c.provider == config.Adyen && strings.ContainsAny(ref, ".,' \u00a0\u202f") { // its ids have none, unless formatted as a number
		n := splitNumber(ref, "")
		if whole, fraction, _ := strings.Cut(cmp.Or(n.point, n.comma), "."); whole != "" && strings.Trim(fraction, "0") == "" {
			ref = whole
		}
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
