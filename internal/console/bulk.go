package console

import (
	"net/http"
	"strings"

	"github.com/labstack/echo/v4"

	"payonce/internal/attempt"
	"payonce/internal/store"
)

var errNoSelection = echo.NewHTTPError(http.StatusUnprocessableEntity, "No case was selected. Go back and tick at least one.")

// selection reads the ticked cases. Each box also names the proposal that its row showed,
// so an approval never applies to one that the approver has not seen.
func selection(e echo.Context) (ids []attempt.CaseID, shown []store.Approval, err error) {
	for _, value := range e.Request().PostForm["case"] {
		id, proposal, _ := strings.Cut(value, " ")
		ids = append(ids, attempt.CaseID(id))
		shown = append(shown, store.Approval{CaseID: attempt.CaseID(id), ProposalID: proposal})
	}
	if len(ids) == 0 {
		return nil, nil, errNoSelection
	}
	return ids, shown, nil
}

func (c *Console) recheckAll(e echo.Context) error {
	ids, _, err := selection(e)
	if err != nil {
		return err
	}
	results, err := c.store.RecheckAll(e.Request().Context(), userOf(e).Principal, ids)
	if err != nil {
		return err
	}
	return c.showBulk(e, "Recheck asked for", results)
}

func (c *Console) proposeAll(e echo.Context) error {
	ids, _, err := selection(e)
	if err != nil {
		return err
	}
	results, err := c.store.ProposeAll(e.Request().Context(), userOf(e).Principal, ids, attempt.Action(field(e, "action")), field(e, "reason"))
	if err != nil {
		return err
	}
	return c.showBulk(e, "Proposed for", results)
}

func (c *Console) approveAll(e echo.Context) error {
	_, shown, err := selection(e)
	if err != nil {
		return err
	}
	results, err := c.store.ApproveAll(e.Request().Context(), userOf(e).Principal, shown)
	if err != nil {
		return err
	}
	for i := range results {
		if results[i].ProposalID == "" {
			results[i].Err = &attempt.Refusal{Detail: "It had no proposal to approve."}
		}
	}
	return c.showBulk(e, "Approved", results)
}

type bulkPage struct {
	Verb        string
	Done, Total int
	Refused     []refusedCase
}

type refusedCase struct {
	ID  attempt.CaseID
	Why string
}

func (c *Console) showBulk(e echo.Context, verb string, results []store.CaseResult) error {
	p := bulkPage{Verb: verb, Total: len(results)}
	for _, r := range results {
		if r.Err == nil {
			p.Done++
			continue
		}
		_, why := explain(r.Err)
		p.Refused = append(p.Refused, refusedCase{r.CaseID, why})
	}
	return c.show(e, view{Template: "bulk", Title: "Cases", Data: p})
}
