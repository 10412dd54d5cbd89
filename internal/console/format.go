package console

import (
	"fmt"
	"math/big"
	"strconv"
	"strings"
	"time"

	"payonce/internal/money"
)

// grouped puts commas between the thousands of a decimal.
func grouped(decimal string) string {
	end := strings.IndexByte(decimal+".", '.')
	for i := end - 3; i > 0 && decimal[i-1] != '-'; i -= 3 {
		decimal = decimal[:i] + "," + decimal[i:]
	}
	return decimal
}

func count[N int | int64](n N) string { return grouped(strconv.FormatInt(int64(n), 10)) }

func amount(m money.Money) string { return grouped(m.Decimal()) + " " + string(m.Currency) }

func amountOf(minor int64, c money.Currency) string {
	return amount(money.Money{Minor: minor, Currency: c})
}

// bigAmount spells a sum that may pass int64.
func bigAmount(minor *big.Int, c money.Currency) string {
	unit := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(c.Exponent())), nil)
	return grouped(new(big.Rat).SetFrac(minor, unit).FloatString(c.Exponent())) + " " + string(c)
}

// compact labels an axis.
func compact(v float64) string {
	switch {
	case v >= 1e6:
		return fmt.Sprintf("%gM", v/1e6)
	case v >= 1e3:
		return fmt.Sprintf("%gk", v/1e3)
	}
	return fmt.Sprintf("%g", v)
}

// share never rounds a few to none, nor nearly all to all.
func share(some, all int64) string {
	if all == 0 {
		return "–"
	}
	switch value := 100 * float64(some) / float64(all); {
	case some > 0 && value < 0.1:
		return "<0.1%"
	case some < all && value > 99.9:
		return ">99.9%"
	default:
		return strings.TrimSuffix(fmt.Sprintf("%.1f", value), ".0") + "%"
	}
}

func stamp(t time.Time) string { return t.UTC().Format("2 Jan 2006, 15:04:05 UTC") }

func isoStamp(t time.Time) string { return t.UTC().Format(time.RFC3339Nano) }

func ago(t time.Time) string {
	switch d := time.Since(t); {
	case d < time.Minute:
		return "just now"
	case d < time.Hour:
		return fmt.Sprintf("%d min ago", d/time.Minute)
	case d < 48*time.Hour:
		return fmt.Sprintf("%d h ago", d/time.Hour)
	default:
		return fmt.Sprintf("%d days ago", d/(24*time.Hour))
	}
}

func took(d time.Duration) string {
	switch {
	case d >= time.Second:
		return fmt.Sprintf("%.1f s", d.Seconds())
	case d >= 10*time.Millisecond:
		return fmt.Sprintf("%d ms", d.Milliseconds())
	}
	return fmt.Sprintf("%.1f ms", d.Seconds()*1000)
}

func size(bytes int64) string {
	if bytes >= 1<<20 {
		return strings.TrimSuffix(fmt.Sprintf("%.1f", float64(bytes)/(1<<20)), ".0") + " MiB"
	}
	return count((bytes+1023)>>10) + " KiB"
}
