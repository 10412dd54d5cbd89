package console

import (
	"github.com/go-json-experiment/json"
	"github.com/labstack/echo/v4"

	"payonce/internal/attempt"
	"payonce/internal/store"
)

type runList struct {
	Items []store.Run
	Pager pager
}

func (c *Console) listRuns(e echo.Context) error {
	found, err := c.store.ListRuns(e.Request().Context(), userOf(e).Tenant, paging(e))
	if err != nil {
		return err
	}
	return c.show(e, view{Template: "runs", Title: "Runs", Data: runList{found.Items, newPager(e, found.Next, found.More)}})
}

type runPage struct {
	store.RunStatus
	Meter    []span
	Refusals []refusedItem // the first pageSize
	Attempts []attempt.Attempt
	Statuses []link
	Pager    pager
}

type refusedItem struct {
	N         int        `json:"-"` // from 1
	Detail    string     `json:"detail"`
	AttemptID attempt.ID `json:"attempt_id"`
	Errors    []struct {
		Pointer string `json:"pointer"`
		Detail  string `json:"detail"`
	} `json:"errors"`
}

func (c *Console) showRun(e echo.Context) error {
	ctx, t := e.Request().Context(), userOf(e).Tenant
	run, err := c.store.GetRun(ctx, t, e.Param("id"))
	if err != nil {
		return err
	}
	found, err := c.store.ListAttempts(ctx, t, store.AttemptFilter{RunID: run.ID, Status: attempt.Status(e.QueryParam("status"))}, paging(e))
	if err != nil {
		return err
	}
	p := runPage{RunStatus: run, Attempts: found.Items, Pager: newPager(e, found.Next, found.More), Statuses: tabs(e, "status", "All", statuses...)}
	var parts []part
	for i, status := range statuses {
		parts = append(parts, part{toneOf(status), float64(run.Counts[status])})
		p.Statuses[i+1].Label += " · " + count(run.Counts[status])
	}
	p.Meter = meter(parts...)
	if run.Refused > 0 {
		results, err := c.store.RunResults(ctx, t, run.ID)
		if err != nil {
			return err
		}
		if p.Refusals, err = refusedItems(results); err != nil {
			return err
		}
	}
	return c.show(e, view{Template: "run", Title: "Run " + run.Key, Data: p})
}

func refusedItems(results []store.RunResult) ([]refusedItem, error) {
	var items []refusedItem
	for i, result := range results {
		item := refusedItem{N: i + 1}
		switch {
		case result.AttemptID != "":
			continue
		case result.Refusal != nil:
			item.Detail, item.AttemptID = result.Refusal.Detail, result.Refusal.AttemptID
		default:
			if err := json.Unmarshal(result.Problem, &item); err != nil {
				return nil, err
			}
		}
		if items = append(items, item); len(items) == pageSize {
			break
		}
	}
	return items, nil
}
