package report

import (
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// moment is a cell read in each date order, as a wall clock. A reading is zero
// where the cell cannot be read so.
type moment struct {
	dayFirst, monthFirst time.Time
	ordered              bool   // the cell's spelling depends on the date order
	zone                 string // an offset or abbreviation, if the cell has one
}

var (
	clockPattern = regexp.MustCompile(`^(.*?)(?:T|,? +)(\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)?) ?([AP]M)? ?([+-]\d\d(?::?\d\d)?|[A-Z]{1,5})?$`)

	plainDays = []string{
		"2006-1-2", "2006/1/2", "2006.1.2", "20060102", "2.1.2006", "2.1.06", "2. 1. 2006",
		"2 Jan 2006", "2 January 2006", "2-Jan-2006", "2-Jan-06", "Jan 2, 2006", "January 2, 2006", "Jan 2 2006",
	}
	dayFirstDays   = []string{"2/1/2006", "2-1-2006", "2/1/06"}
	monthFirstDays = []string{"1/2/2006", "1-2-2006", "1/2/06"}
)

func splitMoment(cell string) moment {
	same := func(t time.Time, zone string) moment { return moment{dayFirst: t, monthFirst: t, zone: zone} }
	// The providers' own spellings come first, as the rest is ten times slower.
	if t, err := time.Parse(time.DateTime, cell); err == nil {
		return same(t, "")
	}
	if t, err := time.Parse(time.RFC3339, cell); err == nil {
		return same(t.UTC(), "UTC")
	}
	if t, zone := countedTime(cell); !t.IsZero() {
		return same(t, zone)
	}

	day, clock, zone := strings.Map(plainSpace, strings.ToUpper(cell)), time.Duration(0), ""
	if parts := clockPattern.FindStringSubmatch(day); parts != nil {
		t := parseAny(parts[2]+parts[3], []string{"15:04:05", "15:04", "3:04:05PM", "3:04PM"})
		if t.IsZero() {
			return moment{}
		}
		day, clock, zone = parts[1], t.Sub(time.Date(0, 1, 1, 0, 0, 0, 0, time.UTC)), parts[4]
	}
	at := func(layouts []string) time.Time {
		if t := parseAny(day, layouts); !t.IsZero() {
			return t.Add(clock)
		}
		return time.Time{}
	}
	if t := at(plainDays); !t.IsZero() {
		return same(t, zone)
	}
	return moment{dayFirst: at(dayFirstDays), monthFirst: at(monthFirstDays), ordered: true, zone: zone}
}

func plainSpace(r rune) rune {
	if r == '\u00a0' || r == '\u202f' {
		return ' '
	}
	return r
}

func parseAny(text string, layouts []string) time.Time {
	for _, layout := range layouts {
		if t, err := time.Parse(layout, text); err == nil {
			return t
		}
	}
	return time.Time{}
}

// countedTime reads Unix seconds, and a spreadsheet's days since 1899.
func countedTime(cell string) (t time.Time, zone string) {
	whole, fraction, marked := strings.Cut(strings.Replace(cell, ",", ".", 1), ".")
	if !isDigits(whole) || (marked && !isDigits(fraction)) {
		return t, ""
	}
	n, err := strconv.ParseFloat(whole+"."+fraction, 64)
	switch {
	case err == nil && len(whole) == 10:
		return time.Unix(int64(n), 0).UTC(), "UTC"
	case err == nil && n >= 36526 && n < 73051: // the years 2000 to 2099
		return time.Date(1899, 12, 30, 0, 0, 0, 0, time.UTC).Add(time.Duration(math.Round(n*86400)) * time.Second), ""
	}
	return t, ""
}

// zoneMinutes holds the abbreviations that have one meaning. CST and IST, for example, have three each.
var zoneMinutes = map[string]int{
	"Z": 0, "UTC": 0, "GMT": 0, "WET": 0, "WEST": 60, "BST": 60, "CET": 60, "CEST": 120, "EET": 120, "EEST": 180,
	"EST": -300, "EDT": -240, "CDT": -300, "MST": -420, "MDT": -360, "PST": -480, "PDT": -420,
	"AKST": -540, "AKDT": -480, "HST": -600, "BRT": -180, "SAST": 120, "SGT": 480, "HKT": 480, "JST": 540, "KST": 540,
	"AWST": 480, "ACST": 570, "ACDT": 630, "AEST": 600, "AEDT": 660, "NZST": 720, "NZDT": 780,
}

// zoneOffset is how far a zone abbreviation or offset is ahead of UTC.
func zoneOffset(zone string) (time.Duration, bool) {
	if minutes, ok := zoneMinutes[strings.ToUpper(zone)]; ok {
		return time.Duration(minutes) * time.Minute, true
	}
	t := parseAny("2000 "+zone, []string{"2006 -07:00", "2006 -0700", "2006 -07"})
	_, seconds := t.Zone()
	return time.Duration(seconds) * time.Second, !t.IsZero()
}
