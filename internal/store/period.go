package store

import (
	"time"
	_ "time/tzdata" // the image has no zone files
)

// Period is a span of time, and the zone in which it is shown.
type Period struct {
	From time.Time // inclusive
	To   time.Time // exclusive
	Zone *time.Location
}

// ParsePeriod reads the first and last day of a period, such as "2027-03-01" and
// "2027-03-31", in an IANA time zone, or UTC if that is empty. Both days are included.
func ParsePeriod(from, to, zone string) (Period, error) {
	location, err := time.LoadLocation(zone)
	if err != nil || location == time.Local {
		return Period{}, invalid("time_zone", "must be an IANA name such as Europe/Berlin")
	}
	first, err := time.Parse(time.DateOnly, from)
	if err != nil {
		return Period{}, invalid("from", "must be a date such as 2027-03-01")
	}
	last, err := time.Parse(time.DateOnly, to)
	if err != nil {
		return Period{}, invalid("to", "must be a date such as 2027-03-31")
	}
	if last.Before(first) {
		return Period{}, invalid("to", "is before from")
	}
	return Period{From: startOfDay(first, location), To: startOfDay(last.AddDate(0, 0, 1), location), Zone: location}, nil
}

// startOfDay allows for zones whose clocks change at midnight, which then comes never or twice.
func startOfDay(day time.Time, zone *time.Location) time.Time {
	midnight := time.Date(day.Year(), day.Month(), day.Day(), 0, 0, 0, 0, zone)
	if midnight.Day() != day.Day() {
		_, change := midnight.ZoneBounds()
		return change
	}
	if before := midnight.Add(-time.Second); before.Day() == day.Day() {
		return before.Add(-time.Duration(before.Hour()*3600+before.Minute()*60+before.Second()) * time.Second)
	}
	return midnight
}
