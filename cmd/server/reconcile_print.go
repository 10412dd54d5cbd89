package main

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"unicode"

	"payonce/internal/api/wire"
	"payonce/internal/reconcile"
)

// reconcileShown bounds the findings that are printed.
const reconcileShown = 20

func printReconciliation(out io.Writer, r *wire.Reconciliation) error {
	var text strings.Builder
	fmt.Fprintf(&text, "%s: %d rows (%s), %d attempts resolved\n\n", r.ID, r.Progress.RowsTotal, r.Format, r.Resolved)
	for _, class := range reconcile.Classes {
		fmt.Fprintf(&text, "  %s\t%d\n", class, r.Counts[string(class)])
	}
	text.WriteString("\n")
	shown := 0
	for _, f := range r.Findings {
		if shown == reconcileShown || !reconcile.Class(f.Class).Pressing() {
			break
		}
		shown++
		row := ""
		if f.Row > 0 {
			row = fmt.Sprint("row ", f.Row)
		}
		fmt.Fprintf(&text, "  %s\t%s\t%s\t%s\n", f.Class, row, f.AttemptID, printable(f.Detail))
	}
	for _, warning := range r.Warnings {
		fmt.Fprintf(&text, "Warning: %s\n", printable(warning))
	}
	fmt.Fprintf(&text, "All findings: GET /reconciliations/%s/findings\n", r.ID)
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	_, err := io.WriteString(table, text.String())
	return errors.Join(err, table.Flush())
}

// printable keeps a report's text from steering the terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}
