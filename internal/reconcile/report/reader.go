package report

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/runes"
	"golang.org/x/text/transform"

	"payonce/internal/config"
)

// MaxRowBytes bounds the memory that one row, or one quote left open, can take.
const MaxRowBytes = 256 << 10

// Reader gives a report's rows in order.
type Reader struct {
	cells
	csv        *csv.Reader
	budget     *io.LimitedReader
	headerLine int
}

// NewReader reads up to the header. The hints must be those of the file's Summary.
// A fault in the file is an *Error; any other error is the source's.
func NewReader(source io.Reader, provider config.ProviderType, hints Hints) (*Reader, error) {
	zone, err := hints.Location()
	if err != nil {
		return nil, &Error{Detail: err.Error()}
	}
	in, head, err := peek(transform.NewReader(source, unicode.BOMOverride(unicode.UTF8.NewDecoder())))
	if err == nil && bytes.Contains(head, []byte("\r")) && !bytes.Contains(head, []byte("\n")) {
		in, head, err = peek(transform.NewReader(in, runes.Map(macLineEnd)))
	}
	if err != nil {
		return nil, err
	}
	h, line, err := findHeader(in, head, provider)
	if err != nil {
		return nil, err
	}
	budget := &io.LimitedReader{R: in}
	return &Reader{cells: cells{header: h, hints: hints, zone: zone}, csv: newCSV(budget, h.delimiter), budget: budget, headerLine: line}, nil
}

func peek(source io.Reader) (*bufio.Reader, []byte, error) {
	in := bufio.NewReaderSize(source, maxHeadBytes)
	head, err := in.Peek(maxHeadBytes)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return in, head, err
}

func macLineEnd(r rune) rune {
	if r == '\r' {
		return '\n'
	}
	return r
}

func newCSV(in io.Reader, delimiter rune) *csv.Reader {
	r := csv.NewReader(in)
	r.Comma, r.FieldsPerRecord, r.ReuseRecord, r.TrimLeadingSpace = delimiter, -1, true, delimiter != '\t'
	return r
}

// Next gives the next row that is not blank, and io.EOF after the last.
func (r *Reader) Next() (Row, error) {
	for {
		r.budget.N = MaxRowBytes
		record, err := r.csv.Read()
		var syntax *csv.ParseError
		switch {
		case errors.As(err, &syntax):
			r.line = r.headerLine + syntax.StartLine
		case err == nil:
			line, _ := r.csv.FieldPos(0)
			r.line = r.headerLine + line
		case r.budget.N > 0:
			return Row{}, err
		}
		switch {
		case r.budget.N <= 0:
			return Row{}, &Error{Line: r.line, Detail: fmt.Sprintf("the row is longer than %d KiB; is a quote left open?", MaxRowBytes>>10)}
		case syntax != nil && errors.Is(err, csv.ErrBareQuote) && syntax.Line == syntax.StartLine:
			return Row{Line: r.line, Problem: "a quote stands inside a cell that is not quoted"}, nil
		case syntax != nil: // it may have swallowed the rows that follow
			return Row{}, &Error{Line: r.line, Detail: "a quoted cell is not closed properly"}
		case !blank(record):
			return r.row(record), nil
		}
	}
}

func blank(record []string) bool {
	return !slices.ContainsFunc(record, func(cell string) bool { return strings.TrimSpace(cell) != "" })
}

func (r *Reader) row(record []string) Row {
	r.record, r.fault = record, nil
	if len(record) > len(r.titles) && !blank(record[len(r.titles):]) {
		return Row{Line: r.line, Problem: fmt.Sprintf("it has %d cells, but the header has %d", len(record), len(r.titles))}
	}
	if r.text(fType) == unwrap(r.titles[r.index[fType]]) { // reports joined end to end
		return Row{Line: r.line, Type: "header"}
	}
	row := r.read(&r.cells)
	row.Line, row.Type, row.At = r.line, clip(r.text(fType)), r.time()
	if row.Type == "" {
		if row.AttemptID == "" && row.ProviderRef == "" { // a total or a remark
			return Row{Line: r.line}
		}
		r.fault = r.errorAt(fType, "does not say what the row is")
	}
	if r.fault != nil {
		problem := fmt.Sprintf("column %q: %s", r.fault.Column, r.fault.Detail)
		return Row{Line: r.line, Type: row.Type, AttemptID: row.AttemptID, ProviderRef: row.ProviderRef, Problem: problem}
	}
	return row
}
