package report

import (
	"strings"
	"unicode"

	"payonce/internal/money"
)

// number is a cell read under each decimal mark, as a plain unsigned decimal.
// A reading is empty where the cell cannot be read so.
type number struct {
	negative     bool
	point, comma string
}

var groupMarks = strings.NewReplacer(" ", "_", "\u00a0", "_", "\u202f", "_", "\u2009", "_", "'", "_", "\u2019", "_")

// splitNumber takes off the sign and any mention of the row's currency.
func splitNumber(cell string, c money.Currency) number {
	var n number
	if strings.Trim(cell, "0123456789.,") != "" {
		trim := func(s string) string {
			s = strings.TrimFunc(s, func(r rune) bool { return unicode.IsSpace(r) || unicode.Is(unicode.Sc, r) })
			return strings.TrimSpace(strings.TrimSuffix(strings.TrimPrefix(s, string(c)), string(c)))
		}
		cell = trim(strings.ToUpper(cell))
		for _, sign := range [...][2]string{{"-", ""}, {"\u2212", ""}, {"(", ")"}, {"", "-"}, {"+", ""}} {
			if strings.HasPrefix(cell, sign[0]) && strings.HasSuffix(cell, sign[1]) {
				cell, n.negative = trim(cell[len(sign[0]):len(cell)-len(sign[1])]), sign[0] != "+"
				break
			}
		}
	}
	if strings.ContainsFunc(cell, func(r rune) bool { return r < ',' || r > '9' }) {
		cell = groupMarks.Replace(cell)
	}
	n.point, n.comma = plainDecimal(cell, ".", ","), plainDecimal(cell, ",", ".")
	return n
}

func plainDecimal(text, mark, group string) string {
	whole, fraction, marked := strings.Cut(text, mark)
	if marked && !isDigits(fraction) {
		return ""
	}
	switch {
	case marked && whole == "":
		whole = "0"
	case strings.Contains(whole, "_"):
		whole = ungroup(whole, "_")
	case strings.Contains(whole, group):
		whole = ungroup(whole, group)
	}
	if !isDigits(whole) {
		return ""
	}
	if marked {
		return whole + "." + fraction
	}
	return whole
}

// ungroup joins groups of thousands, or of lakhs as India writes them.
func ungroup(whole, group string) string {
	if head, _, _ := strings.Cut(whole, group); head == "" || len(head) > 3 || head[0] == '0' {
		return ""
	}
	parts := strings.Split(whole, group)
	for i, part := range parts[1:] {
		if last := i == len(parts)-2; len(part) != 3 && (last || len(part) != 2) {
			return ""
		}
	}
	return strings.Join(parts, "")
}

func isDigits(s string) bool {
	for i := range len(s) {
		if s[i] < '0' || s[i] > '9' {
			return false
		}
	}
	return s != ""
}
