package console

import (
	"cmp"
	"errors"
	"mime"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/labstack/echo/v4"

	"payonce/internal/attempt"
	"payonce/internal/store"
)

var statuses = []attempt.Status{attempt.Unknown, attempt.Pending, attempt.Succeeded, attempt.Failed}

func paging(e echo.Context) store.Paging {
	return store.Paging{Cursor: e.QueryParam("cursor"), Limit: pageSize}
}

type attemptList struct {
	Items             []attempt.Attempt
	Pager             pager
	Statuses          []link
	Status, Provider  string
	MonthStart, Today string // the export's default period
}

func (c *Console) listAttempts(e echo.Context) error {
	ctx, t, search := e.Request().Context(), userOf(e).Tenant, e.QueryParam("q")
	filter := store.AttemptFilter{Status: attempt.Status(e.QueryParam("status")), Provider: e.QueryParam("provider")}
	var found store.Page[attempt.Attempt]
	var err error
	if search != "" {
		found, err = c.store.SearchAttempts(ctx, t, search, paging(e))
	} else {
		found, err = c.store.ListAttempts(ctx, t, filter, paging(e))
	}
	if err != nil {
		return err
	}
	today := time.Now().UTC()
	return c.show(e, view{Template: "attempts", Title: "Attempts", Search: search, Data: attemptList{
		Items: found.Items, Pager: newPager(e, found.Next, found.More), Statuses: tabs(e, "status", "All", statuses...),
		Status: string(filter.Status), Provider: filter.Provider,
		MonthStart: today.AddDate(0, 0, 1-today.Day()).Format(time.DateOnly), Today: today.Format(time.DateOnly),
	}})
}

type attemptPage struct {
	Attempt  attempt.Attempt
	Timeline timeline
	Cases    []store.Case
	Related  []attempt.Attempt // others for the same reference
}

func (c *Console) showAttempt(e echo.Context) error {
	ctx, t := e.Request().Context(), userOf(e).Tenant
	id, ok := attempt.ParseID(e.Param("id"))
	if !ok {
		return store.ErrNotFound
	}
	a, err := c.store.Get(ctx, t, id)
	if err != nil {
		return err
	}
	p := attemptPage{Attempt: a}
	if p.Timeline, err = c.timeline(e, id); err != nil {
		return err
	}
	cases, err := c.store.ListCases(ctx, t, store.CaseFilter{AttemptID: id}, store.Paging{})
	if err != nil {
		return err
	}
	p.Cases = cases.Items
	if p.Related, err = c.related(e, &a); err != nil {
		return err
	}
	return c.show(e, view{Template: "attempt", Title: cmp.Or(a.Reference, string(a.ID)), Data: p})
}

// related lists the newest other attempts for the same invoice, refunds included.
func (c *Console) related(e echo.Context, a *attempt.Attempt) ([]attempt.Attempt, error) {
	if a.Reference == "" { // erased
		return nil, nil
	}
	found, err := c.store.ListAttempts(e.Request().Context(), userOf(e).Tenant, store.AttemptFilter{Reference: a.Reference}, store.Paging{Limit: pageSize})
	return slices.DeleteFunc(found.Items, func(other attempt.Attempt) bool { return other.ID == a.ID }), err
}

const timelineEntries = 500

type timeline struct {
	Steps []step
	Later string // the address of the entries that follow
}

// A step is a history row, standing also for the identical ones after it: lookups repeat for days.
type step struct {
	attempt.Entry
	Repeats int
	LastAt  time.Time
}

func (c *Console) timeline(e echo.Context, id attempt.ID) (timeline, error) {
	after, err := strconv.ParseUint(cmp.Or(e.QueryParam("after"), "0"), 10, 31)
	if err != nil {
		return timeline{}, store.ErrBadCursor
	}
	entries, err := c.store.History(e.Request().Context(), userOf(e).Tenant, id, int(after), timelineEntries+1)
	var t timeline
	if len(entries) > timelineEntries {
		entries = entries[:timelineEntries]
		t.Later = root + "/attempts/" + string(id) + "?after=" + strconv.Itoa(entries[len(entries)-1].N)
	}
	t.Steps = foldRepeats(entries)
	return t, err
}

func foldRepeats(entries []attempt.Entry) []step {
	var steps []step
	for _, entry := range entries {
		if n := len(steps) - 1; n >= 0 && entry.Type == attempt.EntryEvidence && steps[n].Detail == entry.Detail {
			steps[n].Repeats++
			steps[n].LastAt = entry.At
			continue
		}
		steps = append(steps, step{Entry: entry})
	}
	return steps
}

func (c *Console) export(e echo.Context) error {
	from, to := e.QueryParam("from"), e.QueryParam("to")
	period, err := store.ParsePeriod(from, to, e.QueryParam("time_zone"))
	if err != nil {
		return err
	}
	if err := allowTransfer(e); err != nil {
		return err
	}
	h := e.Response().Header()
	h.Set("Content-Type", "text/csv; charset=utf-8")
	h.Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": "payonce-" + from + "-to-" + to + ".csv"}))
	err = c.store.Export(e.Request().Context(), userOf(e).Tenant, period, e.Response())
	if err != nil { // the error page may yet take the file's place
		h.Del("Content-Type")
		h.Del("Content-Disposition")
	}
	return err
}

// allowTransfer lifts the server's timeouts for a large file.
func allowTransfer(e echo.Context) error {
	control, until := http.NewResponseController(e.Response()), time.Now().Add(time.Hour)
	return errors.Join(control.SetReadDeadline(until), control.SetWriteDeadline(until))
}
