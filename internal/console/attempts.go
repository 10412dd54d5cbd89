package console

import (
	"cmp"
	"slices"
	"time"

	"github.com/labstack/echo/v4"

	"payonce/internal/attempt"
	"payonce/internal/store"
)

var statuses = []attempt.Status{attempt.Unknown, attempt.Pending, attempt.Succeeded, attempt.Failed}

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
