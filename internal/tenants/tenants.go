// Package tenants turns a config into tenants with live provider adapters.
package tenants

import (
	"fmt"
	"maps"
	"slices"

	"payonce/internal/config"
	"payonce/internal/provider"
	"payonce/internal/provider/adyen"
	"payonce/internal/provider/httpapi"
	"payonce/internal/provider/stripe"
	"payonce/internal/store"
)

// Build makes every adapter, in order of name. It calls no provider.
func Build(cfg *config.Config) ([]*store.Tenant, error) {
	var built []*store.Tenant
	for _, name := range slices.Sorted(maps.Keys(cfg.Tenants)) {
		t := &store.Tenant{Name: name, Config: cfg.Tenants[name], Providers: map[string]*provider.Account{}}
		for providerName, settings := range t.Config.Providers {
			adapter, err := newAdapter(settings)
			if err != nil {
				return nil, fmt.Errorf("tenants.%s.providers.%s: %w", name, providerName, err)
			}
			t.Providers[providerName] = &provider.Account{Adapter: adapter, Name: providerName, Config: settings}
		}
		built = append(built, t)
	}
	return built, nil
}

func newAdapter(settings config.Provider) (provider.Adapter, error) {
	switch settings.Type {
	case config.HTTP:
		return httpapi.New(settings)
	case config.Stripe:
		return stripe.New(settings)
	case config.Adyen:
		return adyen.New(settings)
	}
	return nil, fmt.Errorf("unknown type %q", settings.Type)
}
