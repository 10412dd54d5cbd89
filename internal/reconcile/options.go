package reconcile

import (
	"time"

	"payonce/internal/reconcile/report"
)

// Options are what an operator says about a file.
type Options struct {
	// From and To (exclusive) are the period that the file covers in full: both, or
	// neither. Only with a period does a success missing from the file open a case.
	From time.Time `json:"from,omitzero"`
	To   time.Time `json:"to,omitzero"`
	report.Hints
}

// InputError is an upload or query that cannot be taken. Nothing has changed.
type InputError struct {
	Field  string // provider, from, to, decimal, date_order, time_zone, file_name, body or class
	Detail string
}

func (e *InputError) Error() string { return e.Field + ": " + e.Detail }

// ParseOptions reads the parameters from, to, decimal, date_order and time_zone, each
// optional. From and to are RFC 3339 times or dates; a date in to is included whole.
// Its error is an *InputError.
func ParseOptions(from, to, decimal, dateOrder, timeZone string) (Options, error) {
	o := Options{Hints: report.Hints{Decimal: report.Decimal(decimal), DateOrder: report.DateOrder(dateOrder), TimeZone: timeZone}}
	zone, err := o.Location()
	if err != nil {
		return o, errTimeZone
	}
	if o.From, err = parseBound("from", from, zone, 0); err != nil {
		return o, err
	}
	if o.To, err = parseBound("to", to, zone, 1); err != nil {
		return o, err
	}
	return o, o.check()
}

var errTimeZone = &InputError{"time_zone", "must be an IANA name such as Europe/Amsterdam"}

func parseBound(field, text string, zone *time.Location, addDays int) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	if day, err := time.ParseInLocation(time.DateOnly, text, zone); err == nil {
		return day.AddDate(0, 0, addDays).UTC(), nil
	}
	at, err := time.Parse(time.RFC3339, text)
	if err != nil {
		return at, &InputError{field, "must be a date such as 2026-03-31, or an RFC 3339 time with an offset"}
	}
	return at.UTC(), nil
}

func (o *Options) check() error {
	_, zoneErr := o.Location()
	switch {
	case o.From.IsZero() && !o.To.IsZero():
		return &InputError{"from", "is needed together with to"}
	case !o.From.IsZero() && o.To.IsZero():
		return &InputError{"to", "is needed together with from"}
	case !o.From.IsZero() && !o.From.Before(o.To):
		return &InputError{"to", "must be after from"}
	case !o.From.IsZero() && (o.From.Year() < 1970 || o.To.Year() > 9000):
		return &InputError{"from", "the period must lie between the years 1970 and 9000"}
	case o.Decimal != "" && o.Decimal != report.Point && o.Decimal != report.Comma:
		return &InputError{"decimal", "must be point or comma"}
	case o.DateOrder != "" && o.DateOrder != report.DayFirst && o.DateOrder != report.MonthFirst:
		return &InputError{"date_order", "must be dmy or mdy"}
	case zoneErr != nil:
		return errTimeZone
	}
	return nil
}
