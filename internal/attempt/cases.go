package attempt

import (
	"cmp"
	"slices"
	"strconv"
)

// maxCases bounds an attempt's row against a provider that keeps inventing causes.
const maxCases = 100

func (u Unreported) apply(m *machine) error {
	if m.a.Status == Succeeded {
		m.openCase(CaseMissingFromReport, "report", FromReport, u.Detail)
	}
	return nil
}

// openCase opens one case per cause, once. A kind with no cause may recur after it closes.
func (m *machine) openCase(kind CaseKind, cause string, source Source, summary string) {
	a := &m.a
	if cause == "" {
		a.Cases = slices.DeleteFunc(a.Cases, func(c Case) bool { return c.Kind == kind && c.Closed })
	}
	if a.hasCase(kind, cause) || cause != "" && len(a.Cases) >= maxCases {
		return
	}
	id := CaseID(Digest("case_", string(a.ID), strconv.Itoa(a.Entries), strconv.FormatInt(m.Now.UnixMicro(), 10)))
	opened := Case{ID: id, Kind: kind, Cause: cause}
	a.Cases, a.CaseID = append(a.Cases, opened), id
	if cause != "" {
		a.Basis++
	}
	m.out.Cases = append(m.out.Cases, CaseChange{Case: opened, Detail: summary})
	m.record(EntryCaseOpened, source, summary)
}

func (m *machine) closeCases(source Source, why string, kinds ...CaseKind) {
	for i, c := range m.a.Cases {
		if slices.Contains(kinds, c.Kind) {
			m.closeCase(i, source, why)
		}
	}
}

// closeCase takes an index into Cases, or -1 for none.
func (m *machine) closeCase(i int, source Source, why string) {
	a := &m.a
	if i < 0 || a.Cases[i].Closed {
		return
	}
	a.Cases[i].Closed, a.CaseID = true, ""
	for _, c := range a.Cases {
		if !c.Closed {
			a.CaseID = c.ID
		}
	}
	m.out.Cases = append(m.out.Cases, CaseChange{Case: a.Cases[i], Detail: why, By: cmp.Or(m.actor, string(source))})
	m.record(EntryCaseClosed, source, "Case "+string(a.Cases[i].ID)+" is closed.")
}

func (a *Attempt) findCase(kind CaseKind, cause string) int {
	return slices.IndexFunc(a.Cases, func(c Case) bool { return c.Kind == kind && c.Cause == cause })
}

func (a *Attempt) hasCase(kind CaseKind, cause string) bool { return a.findCase(kind, cause) >= 0 }

func (a *Attempt) hasOpenCase(kind CaseKind) bool {
	return slices.ContainsFunc(a.Cases, func(c Case) bool { return c.Kind == kind && !c.Closed })
}
