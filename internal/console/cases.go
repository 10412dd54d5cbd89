package console

import (
	"errors"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"payonce/internal/attempt"
	"payonce/internal/store"
)

// longPage is for working through an outage's cases in bulk.
const longPage = 500

type caseList struct {
	Items     []store.Case
	Pager     pager
	Longer    string // the address of this list with longPage rows, where that shows more
	Views     []link
	View      string
	Filter    store.CaseFilter
	Kinds     []attempt.CaseKind
	Providers []string
	Actions   []choice
}

func (c *Console) listCases(e echo.Context) error {
	t := userOf(e).Tenant
	list := caseList{
		View: e.QueryParam("view"), Views: tabs(e, "view", "Open", "awaiting_approval", "closed"), Actions: actions,
		Kinds: slices.Sorted(maps.Keys(guides)), Providers: slices.Sorted(maps.Keys(t.Providers)),
		Filter: store.CaseFilter{Status: store.CaseOpen, Kind: attempt.CaseKind(e.QueryParam("kind")), Provider: e.QueryParam("provider")},
	}
	list.Filter.Proposed = list.View == "awaiting_approval"
	if list.View == "closed" {
		list.Filter.Status = store.CaseClosed
	}
	p := paging(e)
	if e.QueryParam("rows") == "many" {
		p.Limit = longPage
	}
	found, err := c.store.ListCases(e.Request().Context(), t, list.Filter, p)
	if err != nil {
		return err
	}
	list.Items, list.Pager = found.Items, newPager(e, found.Next, found.More)
	if found.More && p.Limit < longPage {
		list.Longer = relink(e, "rows", "many")
	}
	return c.show(e, view{Template: "cases", Title: "Cases", Data: list})
}

// A choice is an action that can be proposed.
type choice struct {
	Action  attempt.Action
	Effect  string
	Refusal string // why the rules would refuse it now
}

var actions = []choice{
	{Action: attempt.MarkSucceeded, Effect: "The money moved. The client is told so."},
	{Action: attempt.MarkFailed, Effect: "No money moved. The client is told that it can pay again."},
	{Action: attempt.Resend, Effect: "One more send under the same key, so it cannot charge twice."},
	{Action: attempt.Dismiss, Effect: "Close the case and change nothing else."},
}

type casePage struct {
	store.CaseDetail
	Timeline   timeline
	Related    []attempt.Attempt
	Choices    []choice
	CanRecheck bool
	Own        bool       // the open proposal is this user's
	Form       url.Values // as last submitted
}

func caseID(e echo.Context) attempt.CaseID { return attempt.CaseID(e.Param("id")) }

func (c *Console) showCase(e echo.Context) error { return c.drawCase(e, view{}) }

func (c *Console) drawCase(e echo.Context, v view) error {
	u := userOf(e)
	found, err := c.store.GetCase(e.Request().Context(), u.Tenant, caseID(e))
	if err != nil {
		return err
	}
	p := casePage{CaseDetail: found, Form: e.Request().PostForm, Choices: actions[len(actions)-1:]}
	p.Own = found.Proposal != nil && strings.EqualFold(found.Proposal.ProposedBy, u.Name)
	if a := found.Attempt; a != nil {
		if p.Timeline, err = c.timeline(e, a.ID); err != nil {
			return err
		}
		if p.Related, err = c.related(e, a); err != nil {
			return err
		}
		p.foresee(u.Tenant, a)
	}
	v.Template, v.Title, v.Data = "case", guideTo(found.Kind).Title, p
	return c.show(e, v)
}

// foresee tries each action on the rules, so that the page offers only what can work. The store decides.
func (p *casePage) foresee(t *store.Tenant, a *attempt.Attempt) {
	if !slices.ContainsFunc(a.Cases, func(c attempt.Case) bool { return c.ID == p.ID }) {
		return // the attempt appeared after its case
	}
	world := attempt.World{Now: time.Now()}
	if account := t.Providers[a.Provider]; account != nil {
		world.Policy = account.Policy(a.Kind)
	}
	p.Choices = slices.Clone(actions)
	for i, choice := range p.Choices {
		_, err := attempt.Apply(*a, attempt.Verdict{Action: choice.Action, Case: p.ID, Basis: a.Basis}, world)
		if refused, ok := errors.AsType[*attempt.Refusal](err); ok {
			p.Choices[i].Refusal = refused.Detail
		}
	}
	_, err := attempt.Apply(*a, attempt.Recheck{}, world)
	p.CanRecheck = err == nil
}

// endCaseForm shows a refusal on the case as it is now, with what was typed still in the form.
func (c *Console) endCaseForm(e echo.Context, what confirmation, err error) error {
	if status, why, ok := refusal(err); ok {
		return c.drawCase(e, view{Status: status, Problem: why})
	} else if err != nil {
		return err
	}
	return done(e, "/cases/"+e.Param("id"), what)
}

func (c *Console) propose(e echo.Context) error {
	_, err := c.store.Propose(e.Request().Context(), userOf(e).Principal, caseID(e), attempt.Action(field(e, "action")), field(e, "reason"))
	return c.endCaseForm(e, doneProposed, err)
}

func (c *Console) approve(e echo.Context) error {
	return c.endCaseForm(e, doneApproved, c.store.Approve(e.Request().Context(), userOf(e).Principal, caseID(e), field(e, "proposal_id")))
}

func (c *Console) reject(e echo.Context) error {
	return c.endCaseForm(e, doneRejected, c.store.Reject(e.Request().Context(), userOf(e).Principal, caseID(e), field(e, "proposal_id"), field(e, "objection")))
}

func (c *Console) addNote(e echo.Context) error {
	return c.endCaseForm(e, doneNoted, c.store.AddNote(e.Request().Context(), userOf(e).Principal, caseID(e), field(e, "text")))
}

func (c *Console) recheck(e echo.Context) error {
	return c.endCaseForm(e, doneRechecked, c.store.Recheck(e.Request().Context(), userOf(e).Principal, caseID(e)))
}
