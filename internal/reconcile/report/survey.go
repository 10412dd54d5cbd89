package report

import (
	"cmp"
	"errors"
	"fmt"
	"io"

	"payonce/internal/config"
)

// MaxRows bounds the findings of one report.
const MaxRows = 10_000_000

// Summary is what a first reading of a whole file shows.
type Summary struct {
	Format  Format `json:"format"`
	Rows    int    `json:"rows"`
	Hints   Hints  `json:"hints"`             // those given, completed from the file
	LagDays int    `json:"lag_days,omitzero"` // how long after its success an operation may first be listed
	Blind   string `json:"blind,omitzero"`    // set if the file cannot name our payments; says what to add
}

// Survey reads the whole file. If any of its numbers or times could be read in two
// ways, and neither the hints nor its other cells say which, it returns an *Error.
func Survey(source io.Reader, provider config.ProviderType, hints Hints) (Summary, error) {
	r, err := NewReader(source, provider, hints)
	if err != nil {
		return Summary{}, err
	}
	s := Summary{Format: r.format, LagDays: r.lagDays}
	if r.provider == config.Stripe {
		s.LagDays, s.Blind = stripeReach(r.header)
	}
	var firstProblem *Error
	readable := false
	for {
		row, err := r.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return Summary{}, err
		}
		if s.Rows++; s.Rows > MaxRows {
			return Summary{}, &Error{Detail: fmt.Sprintf("the file has more than %d rows; split it", MaxRows)}
		}
		if row.Problem == "" {
			readable = true
		} else if firstProblem == nil {
			firstProblem = &Error{Line: row.Line, Detail: row.Problem + "; no row of the file can be read"}
		}
	}
	if s.Hints, err = r.settledHints(); err != nil {
		return Summary{}, err
	}
	// A row with an open number may become readable once the decimal mark is known.
	if !readable && firstProblem != nil && s.Hints == hints {
		return Summary{}, firstProblem
	}
	return s, nil
}

func (c *cells) settledHints() (Hints, error) {
	hints := c.hints
	if open := cmp.Or(c.decimal.open, c.threeDecimals); open != nil && hints.Decimal == "" {
		onlyDinars := c.decimal.open == nil && !c.decimal.second
		if !c.decimal.decided() && !onlyDinars {
			return hints, open
		}
		if hints.Decimal = Point; c.decimal.second {
			hints.Decimal = Comma
		}
	}
	if c.order.open != nil && hints.DateOrder == "" {
		if !c.order.decided() {
			return hints, c.order.open
		}
		if hints.DateOrder = DayFirst; c.order.second {
			hints.DateOrder = MonthFirst
		}
	}
	if c.unknownZone != nil {
		return hints, c.unknownZone
	}
	return hints, nil
}
