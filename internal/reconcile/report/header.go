package report

import (
	"bufio"
	"bytes"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"payonce/internal/config"
)

// A field is a column's meaning, whatever a layout calls it.
type field int

const (
	fKey field = iota // our id
	fRefundKey
	fRef // the provider's id
	fSource
	fCharge
	fType
	fMethod
	fCaptured
	fDate
	fZone
	fAmount
	fDebit
	fCurrency
	fAuthorised
	fOwnAmount // in the operation's currency, beside an amount in the settlement currency
	fOwnCurrency
	fFee
	fMarkup
	fSchemeFees
	fInterchange
	fNet
	fNetDebit
	fNetCurrency
	fPayout
	fieldCount
)

// A layout is one kind of report.
type layout struct {
	format   Format
	provider config.ProviderType
	title    string
	columns  map[field][]string // the titles of each field, the best first
	required [][]field          // at least one field of each group
	lagDays  int                // how long after its success an operation may first be listed
	read     func(c *cells) Row
}

// payoutLagDays is the lag of a report that lists operations only once they are paid out.
const payoutLagDays = 7

var layouts = []*layout{&httpLayout, &stripeItemized, &stripeBalance, &stripePayments, &adyenSettlement, &adyenAccounting}

// header is a title row, matched to a layout.
type header struct {
	*layout
	titles    []string
	index     [fieldCount]int // -1 where the file lacks the field
	known     int
	delimiter rune
	dateInUTC bool
}

const (
	maxHeadBytes = 64 << 10
	maxHeadLines = 50
	minKnown     = 3 // titles that make a row a header
)

// findHeader looks through the first lines, and consumes them up to and including the header.
func findHeader(in *bufio.Reader, head []byte, provider config.ProviderType) (h *header, line int, err error) {
	if bytes.HasPrefix(head, []byte("PK\x03\x04")) || bytes.HasPrefix(head, []byte("\x1f\ufffd")) {
		return nil, 0, &Error{Detail: "the file is a workbook or an archive; upload the report as CSV"}
	}
	var partial *Error
	for text := range bytes.Lines(head) {
		if line++; line > maxHeadLines {
			break
		}
		if _, err := in.Discard(len(text)); err != nil {
			return nil, 0, err
		}
		own, foreign := bestHeaders(text, provider)
		switch {
		case own != nil && own.missing() == nil:
			return own, line, own.checkTitles(line)
		case foreign != nil:
			return nil, 0, &Error{Line: line, Detail: fmt.Sprintf("this is the header of %s, but the provider is of type %s", foreign.title, provider)}
		case own != nil && partial == nil:
			partial = &Error{Line: line, Detail: fmt.Sprintf("%s needs the column %s; add it to the export", own.title, own.spell(own.missing()))}
		}
	}
	if partial != nil {
		return nil, 0, partial
	}
	first := layouts[slices.IndexFunc(layouts, func(l *layout) bool { return l.provider == provider })]
	var wanted []string
	for _, group := range first.required {
		wanted = append(wanted, first.spell(group[:1]))
	}
	return nil, 0, &Error{Detail: fmt.Sprintf("no header in the first %d rows; %s is CSV with the columns %s", maxHeadLines, first.title, strings.Join(wanted, ", "))}
}

// bestHeaders gives the provider's layout that fits the line best, and another provider's that fits in full.
func bestHeaders(text []byte, provider config.ProviderType) (own, foreign *header) {
	for _, delimiter := range ",;\t|" {
		line := newCSV(bytes.NewReader(text), delimiter)
		line.LazyQuotes = true
		titles, err := line.Read()
		if err != nil || len(titles) < minKnown {
			continue
		}
		for _, l := range layouts {
			switch h := l.match(titles, delimiter); {
			case h.known < minKnown:
			case l.provider == provider && (own == nil || h.known > own.known):
				own = h
			case l.provider != provider && h.missing() == nil:
				foreign = h
			}
		}
	}
	return own, foreign
}

func (l *layout) match(titles []string, delimiter rune) *header {
	h := &header{layout: l, titles: titles, delimiter: delimiter}
	words := make([]string, len(titles))
	for i, title := range titles {
		words[i] = word(title)
	}
	for f := range fieldCount {
		h.index[f] = -1
		for _, name := range l.columns[f] {
			if i := slices.Index(words, word(name)); i >= 0 {
				h.index[f] = i
				h.known++
				break
			}
		}
	}
	h.dateInUTC = h.has(fDate) && strings.HasSuffix(words[h.index[fDate]], "utc")
	return h
}

func (h *header) has(f field) bool { return h.index[f] >= 0 }

func (h *header) missing() []field {
	for _, group := range h.required {
		if !slices.ContainsFunc(group, h.has) {
			return group
		}
	}
	return nil
}

// checkTitles refuses a file in which a column that we read could be either of two.
func (h *header) checkTitles(line int) error {
	for _, i := range h.index {
		if i >= 0 && slices.ContainsFunc(h.titles[i+1:], func(t string) bool { return word(t) == word(h.titles[i]) }) {
			return &Error{Line: line, Column: clip(h.titles[i]), Detail: "the column is there twice; remove one"}
		}
	}
	return nil
}

// column is the field's title in this file or, if it is absent, the one to add.
func (h *header) column(f field) string {
	if h.has(f) {
		return clip(strings.TrimSpace(h.titles[h.index[f]]))
	}
	if names := h.columns[f]; len(names) > 0 {
		return names[0]
	}
	return ""
}

func (l *layout) spell(group []field) string {
	var names []string
	for _, f := range group {
		names = append(names, fmt.Sprintf("%q", l.columns[f][0]))
	}
	return strings.Join(names, " or ")
}

// word is the spelling under which titles and row types are compared.
func word(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, text)
}

// clip makes a cell fit to be stored and shown.
func clip(text string) string {
	const maxBytes = 80
	if len(text) > maxBytes {
		text = strings.ToValidUTF8(text[:maxBytes], "") + "…"
	}
	return strings.Clone(strings.ReplaceAll(text, "\x00", "\ufffd"))
}
