package provider

import (
	"errors"
	"net/http"
	"strconv"
	"time"
)

// MaxRetryAfter caps a Retry-After, so that one wild value cannot park work for years.
const MaxRetryAfter = 24 * time.Hour

// RetryAfter reads Retry-After as seconds or as a date. It gives zero for a value
// that is absent, malformed or past.
func RetryAfter(header http.Header, now time.Time) time.Duration {
	value := header.Get("Retry-After")
	if value == "" {
		return 0
	}
	if seconds, err := strconv.ParseUint(value, 10, 32); err == nil || errors.Is(err, strconv.ErrRange) {
		return min(time.Duration(seconds)*time.Second, MaxRetryAfter)
	}
	at, err := http.ParseTime(value)
	if err != nil {
		return 0
	}
	// The sender's own clock, where it gives it, cancels out any skew.
	if sent, err := http.ParseTime(header.Get("Date")); err == nil {
		now = sent
	}
	return min(max(at.Sub(now), 0), MaxRetryAfter)
}
