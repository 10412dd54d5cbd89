package api

import (
	"cmp"
	"hash/fnv"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"payonce/internal/api/wire"
	"payonce/internal/attempt"
	"payonce/internal/store"
)

func (s *server) GetAttempt(c echo.Context, id string, params wire.GetAttemptParams) error {
	k := callOf(c)
	parsed, err := attemptID(id)
	if err != nil {
		return err
	}
	if err := s.watch(k, parsed); err != nil {
		return err
	}
	a, err := s.Store.Get(k.ctx, k.Tenant, parsed)
	if err != nil {
		return err
	}
	return s.sendOutcome(c, http.StatusOK, &a, params.IfNoneMatch)
}

func (s *server) ListAttempts(c echo.Context, params wire.ListAttemptsParams) error {
	k := callOf(c)
	page, err := s.Store.ListAttempts(k.ctx, k.Tenant, store.AttemptFilter{
		Key: params.IdempotencyKey, Reference: params.Reference, Status: attempt.Status(params.Status),
		Provider: params.Provider, ProviderRef: params.ProviderReference, RunID: params.RunID,
		CreatedFrom: params.CreatedFrom, CreatedTo: params.CreatedTo,
	}, store.Paging{Cursor: params.Cursor, Limit: params.Limit})
	if err != nil {
		return err
	}
	return reply(c, http.StatusOK, &wire.AttemptList{Data: each(page.Items, wire.FromAttempt), NextCursor: page.Next, HasMore: page.More})
}

func (s *server) CancelAttempt(c echo.Context, id string) error {
	k := callOf(c)
	parsed, err := attemptID(id)
	if err != nil {
		return err
	}
	outcome, err := s.Store.Apply(k.ctx, k.Tenant, parsed, attempt.Cancel{Actor: k.Name})
	if err != nil {
		return err
	}
	return sendAttempt(c, http.StatusOK, &outcome.Attempt, "")
}

func (s *server) ListHistory(c echo.Context, id string, params wire.ListHistoryParams) error {
	k, limit := callOf(c), pageSize(params.Limit)
	parsed, err := attemptID(id)
	if err != nil {
		return err
	}
	after, err := strconv.ParseUint(cmp.Or(params.Cursor, "0"), 10, 31)
	if err != nil {
		return store.ErrBadCursor
	}
	entries, err := s.Store.History(k.ctx, k.Tenant, parsed, int(after), limit+1)
	if err == nil && len(entries) == 0 {
		_, err = s.Store.Get(k.ctx, k.Tenant, parsed)
	}
	if err != nil {
		return err
	}
	list := wire.HistoryList{Data: each(entries[:min(limit, len(entries))], wire.FromEntry), HasMore: len(entries) > limit}
	if list.HasMore {
		list.NextCursor = strconv.Itoa(entries[limit-1].N)
	}
	return reply(c, http.StatusOK, &list)
}

func attemptID(text string) (attempt.ID, error) {
	if id, ok := attempt.ParseID(text); ok {
		return id, nil
	}
	return "", store.ErrNotFound
}

func (s *server) get(k *call, id string) (attempt.Attempt, error) {
	parsed, err := attemptID(id)
	if err != nil {
		return attempt.Attempt{}, err
	}
	return s.Store.Get(k.ctx, k.Tenant, parsed)
}

// sendOutcome sends the attempt, or puts that off while it is pending and the caller waits.
func (s *server) sendOutcome(c echo.Context, status int, a *attempt.Attempt, ifNoneMatch string) error {
	k := callOf(c)
	if k.poll.woken == nil || a.Status != attempt.Pending {
		return sendAttempt(c, status, a, ifNoneMatch)
	}
	k.poll.resume = func(newer *attempt.Attempt, last bool) error {
		if newer == nil || newer.Version <= a.Version {
			var err error
			if newer, err = s.reread(k, a.ID); err != nil && status == http.StatusAccepted {
				newer, last = a, true // it is stored, and the reply must say so
			} else if err != nil {
				return err
			}
		}
		if newer.Status == attempt.Pending && !last {
			return nil
		}
		return sendAttempt(c, status, newer, ifNoneMatch)
	}
	return nil
}

func (s *server) reread(k *call, id attempt.ID) (*attempt.Attempt, error) {
	if err := k.pass.takeTurn(k.ctx); err != nil {
		return nil, err
	}
	a, err := s.Store.Get(k.ctx, k.Tenant, id)
	return &a, err
}

func sendAttempt(c echo.Context, status int, a *attempt.Attempt, ifNoneMatch string) error {
	if !a.ErasedAt.IsZero() {
		return erased(a)
	}
	out := wire.FromAttempt(a)
	body, err := wire.Marshal(&out)
	if err != nil {
		return err
	}
	// A hash, because a restored database can give one version two meanings.
	sum := fnv.New64a()
	sum.Write(body)
	etag := `"` + strconv.FormatUint(sum.Sum64(), 36) + `"`
	h := c.Response().Header()
	h.Set("Etag", etag)
	if a.Open() {
		h.Set("Retry-After", strconv.Itoa(pollSeconds(a)))
	}
	if ifNoneMatch == "*" || strings.Contains(ifNoneMatch, etag) {
		return send(c, http.StatusNotModified, echo.MIMEApplicationJSON, nil)
	}
	return send(c, status, echo.MIMEApplicationJSON, body)
}

// pollSeconds spaces polls out as the attempt ages, since old doubts resolve slowly.
func pollSeconds(a *attempt.Attempt) int {
	const longest = 5 * time.Minute
	pause := max(time.Since(a.UpdatedAt)/4, time.Until(a.NotBefore))
	return int(min(max(pause, time.Second), longest) / time.Second)
}
