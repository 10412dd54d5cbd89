// Package doctor examines a deployment. It only reads, and it calls no provider.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"payonce/internal/config"
	"payonce/internal/provider"
	"payonce/internal/store"
)

// Report is what Examine found.
type Report struct {
	// Failures counts the findings that put payments at risk or keep payonce from running.
	Failures int

	lines []string
}

func (r *Report) String() string { return strings.Join(r.lines, "\n") + "\n" }

func (r *Report) add(prefix, format string, args ...any) {
	r.lines = append(r.lines, prefix+fmt.Sprintf(format, args...))
}

func (r *Report) ok(format string, args ...any)   { r.add("  ok    ", format, args...) }
func (r *Report) note(format string, args ...any) { r.add("        ", format, args...) }
func (r *Report) warn(format string, args ...any) { r.add("  warn  ", format, args...) }

func (r *Report) fail(format string, args ...any) {
	r.Failures++
	r.add("  FAIL  ", format, args...)
}

// Examine checks the database and each provider of the tenants.
func Examine(ctx context.Context, databaseURL string, tenants []*store.Tenant) (*Report, error) {
	pool, pooled, err := store.Connect(ctx, databaseURL)
	if err != nil {
		return nil, err
	}
	defer pool.Close()
	r := &Report{}
	r.add("", "database")
	if err := r.checkServer(ctx, pool, pooled); err != nil {
		return nil, fmt.Errorf("read the database's settings: %w", err)
	}
	current, err := r.checkSchema(ctx, pool)
	if err != nil {
		return nil, fmt.Errorf("read the database's schema: %w", err)
	}
	// Not store.Open, which would migrate, and could begin a recovery.
	reader := &store.Store{Pool: pool}
	for _, t := range tenants {
		if current {
			err := pool.QueryRow(ctx, `SELECT id FROM tenants WHERE name = $1`, t.Name).Scan(&t.ID)
			if err != nil && !errors.Is(err, pgx.ErrNoRows) {
				return nil, err
			}
		}
		for _, name := range slices.Sorted(maps.Keys(t.Providers)) {
			account := t.Providers[name]
			r.add("", "tenant %s, provider %s", t.Name, name)
			r.checkProvider(account)
			var sends sample
			if t.ID != 0 {
				if sends, err = recentSends(ctx, reader, t, account); err != nil {
					return nil, fmt.Errorf("read the sends to %s: %w", name, err)
				}
			}
			r.checkLatency(sends, account.Config)
		}
	}
	return r, nil
}

func (r *Report) checkProvider(account *provider.Account) {
	cfg, traits := account.Config, account.Traits()
	switch hooks := len(cfg.WebhookSecrets) > 0; {
	case !traits.Payment.Lookup && !hooks:
		r.warn("there is no lookup and no webhook_secrets, so only a report or an operator can end a doubt")
	case !hooks:
		r.warn("there are no webhook_secrets, so a return or chargeback shows only in a report")
	default:
		r.ok("webhooks can be verified")
	}
	if traits.KeyWindow == 0 {
		r.warn("key_window is 0s, so a send that may have executed is never repeated")
	}
	if !traits.Payment.Fence {
		r.warn("there is no fence, so a lost request that cannot be resent ends with an operator")
	}
	if cfg.Type == config.HTTP && (cfg.Account == "" || cfg.Account == cfg.URL) {
		r.warn("account is not set, so changing the url would strand open attempts")
	}
}
