// Package config reads the file that names tenants, providers and notification endpoints.
package config

import (
	"time"

	"payonce/internal/attempt"
)

// Config is a checked file with its defaults filled in.
type Config struct {
	Tenants map[string]Tenant `yaml:"tenants"`
}

// Tenant is one customer of the service, with its own keys, feed and tokens.
type Tenant struct {
	Providers       map[string]Provider `yaml:"providers"`
	DefaultProvider string              `yaml:"default_provider"` // filled in where there is only one
	Notify          []Endpoint          `yaml:"notify"`
	Retention       time.Duration       `yaml:"retention"` // zero keeps everything
}

// ProviderType picks the adapter.
type ProviderType string

// The provider types.
const (
	HTTP   ProviderType = "http"
	Stripe ProviderType = "stripe"
	Adyen  ProviderType = "adyen"
)

// KeyWindow is how long the provider promises to remember an idempotency key.
// It is zero for HTTP, where only the config can say.
func (t ProviderType) KeyWindow() time.Duration {
	switch t {
	case Stripe:
		return day // it may then prune the key, and run it as new
	case Adyen:
		return 7 * day // the least that any edition of its documentation promises
	default:
		return 0
	}
}

// Provider is one account at a payment provider.
type Provider struct {
	Type            ProviderType   `yaml:"type"`
	URL             string         `yaml:"url"`
	Account         string         `yaml:"account"`
	Token           Secret         `yaml:"token"`
	WebhookSecrets  []Secret       `yaml:"webhook_secrets"`
	KeyWindow       *time.Duration `yaml:"key_window"` // nil leaves it to the adapter
	Fence           bool           `yaml:"fence"`
	CallTimeout     time.Duration  `yaml:"call_timeout"`
	MinBudget       time.Duration  `yaml:"min_budget"`
	MaxSends        int            `yaml:"max_sends"`
	MaxInFlight     int            `yaml:"max_in_flight"`
	RateLimit       *float64       `yaml:"rate_limit"` // nil leaves it to the adapter; zero is no limit
	CaseAfter       time.Duration  `yaml:"case_after"`
	ProcessingLimit time.Duration  `yaml:"processing_limit"`
	BreakerFailures *int           `yaml:"breaker_failures"` // never nil once loaded; zero turns the breaker off
}

// Endpoint receives a tenant's events.
type Endpoint struct {
	Name    string              `yaml:"name"`
	URL     string              `yaml:"url"`
	Secrets []Secret            `yaml:"secrets"`
	Events  []attempt.EventType `yaml:"events"` // empty for all
}

// Secret is text that must not be printed. Convert it to a string to use it.
type Secret string

func (Secret) String() string { return "[secret]" }

// GoString covers the %#v verb.
func (s Secret) GoString() string { return s.String() }

// MarshalText covers JSON and structured logs.
func (s Secret) MarshalText() ([]byte, error) { return []byte(s.String()), nil }
