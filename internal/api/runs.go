package api

import (
	"crypto/sha256"
	"net/http"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/labstack/echo/v4"

	"payonce/internal/api/wire"
	"payonce/internal/attempt"
	"payonce/internal/store"
)

// maxItemFaults keeps the reply to a run of bad items near the size of the run.
const maxItemFaults = 5

func (s *server) CreateRun(c echo.Context, params wire.CreateRunParams) error {
	f, err := readFields(c, "RunRequest")
	if err != nil {
		return err
	}
	key, err := f.key(params.IdempotencyKey)
	if err != nil {
		return err
	}
	if err := f.err(); err != nil {
		return err
	}
	k := callOf(c)
	items, err := s.runItems(k, f.items)
	if err != nil {
		return err
	}
	run, err := s.Store.AcceptRun(k.ctx, k.Principal, key, items)
	if err != nil {
		return err
	}
	out := wire.AcceptedRun{
		ID: run.ID, IdempotencyKey: run.Key, CreatedAt: run.CreatedAt.UTC(), Refused: run.Refused,
		Items: make([]wire.RunItem, len(run.Results)),
	}
	for i, result := range run.Results {
		out.Items[i].AttemptID = string(result.AttemptID)
		if result.Refusal != nil {
			out.Items[i].Problem = problemOf((*attempt.Refusal)(result.Refusal)).Problem
		} else if result.Problem != nil {
			if err := json.Unmarshal(result.Problem, &out.Items[i].Problem); err != nil {
				return err
			}
		}
	}
	locate(c, "/payment-runs/"+run.ID, run.Replayed)
	return reply(c, http.StatusAccepted, &out)
}

func (s *server) runItems(k *call, raws []jsontext.Value) ([]store.RunItem, error) {
	items, refusals := make([]store.RunItem, len(raws)), make([]error, len(raws))
	var unroutable []attempt.ID
	var outage error // after one, the provider is not asked again for each item
	for i, raw := range raws {
		w, err := parseItem(raw)
		if err != nil {
			items[i].Request.Fingerprint, refusals[i] = rawFingerprint(raw), err
			continue
		}
		items[i].Request = k.request(w, attempt.Payment)
		if refusals[i] = outage; outage == nil {
			refusals[i] = s.routePayment(k, w, &items[i].Request)
		}
		if refusals[i] != nil {
			unroutable = append(unroutable, items[i].Request.ID)
			if isOutage(refusals[i]) {
				outage = refusals[i]
			}
		}
	}

	// An item whose attempt exists needs no route: the store answers it as a replay.
	existing := map[attempt.ID]*store.Row{}
	if len(unroutable) > 0 {
		rows, err := s.Store.QueryAttempts(k.ctx, " WHERE a.tenant_id = $1 AND a.id = ANY ($2)", k.Tenant.ID, unroutable)
		if err != nil {
			return nil, err
		}
		for i := range rows {
			existing[rows[i].ID] = &rows[i]
		}
	}
	for i, refusal := range refusals {
		switch req := &items[i].Request; {
		case refusal == nil:
		case existing[req.ID] != nil:
			req.Provider, req.Account = existing[req.ID].Provider, existing[req.ID].Account
		case isOutage(refusal): // would be stored as the item's result for good
			return nil, refusal
		default:
			var err error
			if items[i].Problem, err = wire.Marshal(&problemOf(refusal).Problem); err != nil {
				return nil, err
			}
		}
	}
	return items, nil
}

func isOutage(err error) bool {
	p := problemOf(err)
	return p == nil || p.Status >= http.StatusInternalServerError
}

func parseItem(raw jsontext.Value) (*wish, error) {
	if limit := limitsOf[requestLane].body; int64(len(raw)) > limit {
		return nil, tooLarge(limit)
	}
	f, err := parseFields(raw, schemas()["PaymentRequest"])
	if err != nil {
		return nil, err
	}
	if !f.given(keyField) {
		return nil, refuse(codeKeyMissing, "Each item needs its own idempotency_key.")
	}
	w, err := f.payment("", runTimeout)
	if len(f.faults) > maxItemFaults {
		err = invalid(f.faults[:maxItemFaults]...)
	}
	return w, err
}

// rawFingerprint stands for an item that has no meaning, so that a replay does not depend on how we word its problem.
func rawFingerprint(raw jsontext.Value) attempt.Fingerprint {
	raw = raw.Clone()
	sorted := int64(len(raw)) <= limitsOf[requestLane].body                                // sorting a huge object costs many times its size
	_ = raw.Format(jsontext.AllowDuplicateNames(true), jsontext.ReorderRawObjects(sorted)) // it was read as valid JSON
	sum := sha256.Sum256(raw)
	return sum[:]
}

func (s *server) ListRuns(c echo.Context, params wire.ListRunsParams) error {
	k := callOf(c)
	page, err := s.Store.ListRuns(k.ctx, k.Tenant, store.Paging{Cursor: params.Cursor, Limit: params.Limit})
	if err != nil {
		return err
	}
	data := each(page.Items, func(r *store.Run) wire.Run {
		return wire.Run{ID: r.ID, IdempotencyKey: r.Key, CreatedAt: r.CreatedAt.UTC(), CreatedBy: r.CreatedBy, ItemCount: r.Items, Refused: r.Refused}
	})
	return reply(c, http.StatusOK, &wire.RunList{Data: data, NextCursor: page.Next, HasMore: page.More})
}

func (s *server) GetRun(c echo.Context, id string) error {
	k := callOf(c)
	run, err := s.Store.GetRun(k.ctx, k.Tenant, id)
	if err != nil {
		return err
	}
	return sendTotals(c, &run, 0)
}

func (s *server) CancelRun(c echo.Context, id string) error {
	k := callOf(c)
	run, cancelled, err := s.Store.CancelRun(k.ctx, k.Principal, id)
	if err != nil {
		return err
	}
	return sendTotals(c, &run, cancelled)
}

func sendTotals(c echo.Context, r *store.RunStatus, cancelled int) error {
	return reply(c, http.StatusOK, &wire.RunTotals{
		ID: r.ID, IdempotencyKey: r.Key, CreatedAt: r.CreatedAt.UTC(), CreatedBy: r.CreatedBy,
		ItemCount: r.Items, Refused: r.Refused, Cancelled: cancelled,
		Counts: wire.StatusCounts{
			Pending: r.Counts[attempt.Pending], Succeeded: r.Counts[attempt.Succeeded],
			Failed: r.Counts[attempt.Failed], Unknown: r.Counts[attempt.Unknown],
		},
		Sums: each(r.Sums, func(sum *store.RunSum) wire.RunSum {
			return wire.RunSum{
				Status: wire.Status(sum.Status), Currency: string(sum.Amount.Currency), Count: sum.Count,
				Amount: sum.Amount.Decimal(), AmountMinor: sum.Amount.Minor,
			}
		}),
	})
}
