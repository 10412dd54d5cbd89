package provider

import (
	"context"
	"fmt"
	"sync/atomic"

	"golang.org/x/sync/singleflight"

	"payonce/internal/attempt"
	"payonce/internal/config"
)

// Account is one configured provider of a tenant.
type Account struct {
	Adapter
	Name   string
	Config config.Provider

	id     atomic.Pointer[string]
	asking singleflight.Group
}

// ID names the account at the provider. It is asked for at first need, so that
// one provider's outage cannot stop the service from starting.
func (a *Account) ID(ctx context.Context) (string, error) {
	if id, known := a.KnownID(); known {
		return id, nil
	}
	answer := a.asking.DoChan("", func() (any, error) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), a.Config.CallTimeout)
		defer cancel()
		id, err := a.Identify(ctx)
		if err == nil {
			a.id.Store(&id)
		}
		return nil, err
	})
	select {
	case <-ctx.Done():
		return "", ctx.Err()
	case result := <-answer:
		if result.Err != nil {
			return "", fmt.Errorf("identify the account of provider %s: %w", a.Name, result.Err)
		}
		return *a.id.Load(), nil
	}
}

// KnownID is ID for a caller that cannot wait.
func (a *Account) KnownID() (id string, known bool) {
	if id := a.id.Load(); id != nil {
		return *id, true
	}
	return "", false
}

// Policy joins the adapter's facts and the config's limits.
func (a *Account) Policy(kind attempt.Kind) *attempt.Policy {
	traits := a.Traits()
	abilities := traits.Payment
	if kind == attempt.Refund {
		abilities = traits.Refund
	}
	return &attempt.Policy{
		Abilities:       abilities,
		KeyWindow:       traits.KeyWindow,
		CallTimeout:     a.Config.CallTimeout,
		MinBudget:       a.Config.MinBudget,
		MaxSends:        a.Config.MaxSends,
		CaseAfter:       a.Config.CaseAfter,
		ProcessingLimit: a.Config.ProcessingLimit,
	}
}
