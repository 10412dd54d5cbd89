package api

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/labstack/echo/v4"
	"go.opentelemetry.io/otel/trace"

	"payonce/internal/api/wire"
	"payonce/internal/attempt"
	"payonce/internal/provider"
	"payonce/internal/store"
)

// identifyTimeout leaves a request time to look for its replay when the provider hangs.
const identifyTimeout = 3 * time.Second

func (s *server) CreatePayment(c echo.Context, params wire.CreatePaymentParams) error {
	f, err := readFields(c, "PaymentRequest")
	if err != nil {
		return err
	}
	w, err := f.payment(params.IdempotencyKey, defaultTimeout)
	if err != nil {
		return err
	}
	k := callOf(c)
	req := k.request(w, attempt.Payment)
	return s.accept(c, &req, s.routePayment(k, w, &req))
}

func (s *server) CreateRefund(c echo.Context, id string, params wire.CreateRefundParams) error {
	f, err := readFields(c, "RefundRequest")
	if err != nil {
		return err
	}
	key, err := f.key(params.IdempotencyKey)
	if err != nil {
		return err
	}
	k := callOf(c)
	payment, err := s.get(k, id)
	if err != nil {
		return err
	}
	w, err := f.refund(key, &payment)
	if err != nil {
		return err
	}
	req := k.request(w, attempt.Refund)
	return s.accept(c, &req, s.routeRefund(k, &req, &payment))
}

// request holds what the caller said. Routing adds what the config says.
func (k *call) request(w *wish, kind attempt.Kind) attempt.Request {
	id := attempt.NewID(k.Tenant.Salt, w.key)
	return attempt.Request{
		Terms: attempt.Terms{
			ID: id, Kind: kind, Key: w.key, Fingerprint: w.Fingerprint(id),
			Reference: w.Reference, Amount: w.Amount, PaymentID: w.PaymentID,
			Description: w.Description, Metadata: w.metadata, NotBefore: w.NotBefore, Trace: traceparent(k.ctx),
		},
		Deadline: w.deadline, Timeout: w.timeout, Additional: w.Additional, Actor: k.Name,
	}
}

func traceparent(ctx context.Context) string {
	span := trace.SpanContextFromContext(ctx)
	if !span.IsSampled() {
		return ""
	}
	return fmt.Sprintf("00-%s-%s-%s", span.TraceID(), span.SpanID(), span.TraceFlags())
}

func (s *server) routePayment(k *call, w *wish, req *attempt.Request) error {
	account := k.Tenant.Providers[cmp.Or(w.Provider, k.Tenant.Config.DefaultProvider)]
	if account == nil {
		return invalid(fault{"provider", "must be one of " + strings.Join(slices.Sorted(maps.Keys(k.Tenant.Providers)), ", ")})
	}
	return s.encode(k, account, req, provider.Order{PaymentMethod: w.PaymentMethod, Customer: w.Customer})
}

func (s *server) routeRefund(k *call, req *attempt.Request, payment *attempt.Attempt) error {
	no := func(why string) error {
		return &attempt.Refusal{Code: attempt.CodeNotRefundable, AttemptID: payment.ID, Detail: fmt.Sprintf("Attempt %s cannot be refunded: %s.", payment.ID, why)}
	}
	const moved = "the provider account that took it is no longer configured"
	account := k.Tenant.Providers[payment.Provider]
	switch {
	case payment.Kind != attempt.Payment:
		return no("it is itself a refund")
	case payment.Status != attempt.Succeeded:
		return no("its status is " + string(payment.Status))
	case !payment.ErasedAt.IsZero():
		return no("retention has removed its details")
	case payment.ProviderRef == "":
		return no("the provider's id for it is not known")
	case account == nil:
		return no(moved)
	}
	req.Reference = payment.Reference
	if err := s.encode(k, account, req, provider.Order{PaymentRef: payment.ProviderRef}); err != nil {
		return err
	}
	if req.Account != payment.Account {
		return no(moved)
	}
	return nil
}

// encode fixes the account and the bytes that every send will use.
func (s *server) encode(k *call, account *provider.Account, req *attempt.Request, order provider.Order) (err error) {
	order.ID, order.Kind, order.Amount, order.Description = req.ID, req.Kind, req.Amount, req.Description
	req.Provider = account.Name
	if req.Body, err = account.Encode(order); err != nil {
		if wrong, ok := errors.AsType[*provider.OrderError](err); ok {
			return invalid(fault{wrong.Field, "is refused for provider " + account.Name + ": " + wrong.Detail})
		}
		return err
	}
	ctx, cancel := context.WithTimeout(k.ctx, identifyTimeout)
	defer cancel()
	if req.Account, err = account.ID(ctx); err != nil {
		s.Log.Warn("provider account unknown", "tenant", k.Tenant.Name, "provider", account.Name, "error", err)
		return refuse(codeUnavailable, "Provider "+account.Name+" has not yet told which account its key belongs to. "+repeatIsSafe)
	}
	return nil
}

// accept stores the request. One that could not be routed may still be the replay
// of a request from before a change of config, and is then answered as such.
func (s *server) accept(c echo.Context, req *attempt.Request, unroutable error) error {
	k := callOf(c)
	_ = s.watch(k, req.ID) // with too many waiters, the request is still taken, and answered at once
	var accepted store.Accepted
	var err error
	if unroutable == nil {
		accepted, err = s.Store.Accept(k.ctx, k.Tenant, *req)
	} else if accepted.Attempt, err = s.Store.Get(k.ctx, k.Tenant, req.ID); errors.Is(err, store.ErrNotFound) {
		err = unroutable
	} else if err == nil {
		accepted.Replayed, err = true, attempt.Replay(&accepted.Attempt, req)
	}
	if err != nil {
		return err
	}

	a := accepted.Attempt
	locate(c, "/payment-attempts/"+string(a.ID), accepted.Replayed)
	return s.sendOutcome(c, http.StatusAccepted, &a, "")
}
