package store

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"

	"payonce/internal/attempt"
	"payonce/internal/provider"
)

// Notice applies what a provider said unasked. Evidence with no attempt is kept for later.
func (s *Store) Notice(ctx context.Context, t *Tenant, providerName string, source attempt.Source, notices []provider.Notice) error {
	var rest []provider.Notice
	for _, n := range notices {
		err := ErrNotFound
		if n.AttemptID != "" {
			err = s.writer.do(ctx, *noticeOp(t, providerName, source, n)).err
		}
		if errors.Is(err, ErrNotFound) {
			rest = append(rest, n)
		} else if err != nil {
			return err
		}
	}
	if len(rest) == 0 {
		return nil
	}
	return s.Transact(ctx, t, func(tx *Tx) error { return tx.Notice(ctx, providerName, source, rest) })
}

// Notice is Store.Notice within the transaction.
func (tx *Tx) Notice(ctx context.Context, providerName string, source attempt.Source, notices []provider.Notice) error {
	ids, err := tx.idsByProviderRef(ctx, providerName, notices)
	if err != nil {
		return err
	}
	ops := make([]*op, len(notices))
	for i, n := range notices {
		if n.AttemptID == "" {
			n.AttemptID = ids[n.Evidence.ProviderRef]
		}
		ops[i] = noticeOp(tx.tenant, providerName, source, n)
	}
	if err := tx.run(ctx, ops); err != nil {
		return err
	}
	for i, o := range ops {
		if errors.Is(o.err, ErrNotFound) {
			o.err = tx.keepStray(providerName, source, notices[i])
		}
		if o.err != nil {
			return o.err
		}
	}
	return nil
}

func noticeOp(t *Tenant, providerName string, source attempt.Source, n provider.Notice) *op {
	return &op{tenant: t, from: providerName, change: Change{n.AttemptID, attempt.Observe{Source: source, Evidence: n.Evidence}}}
}

// SpeaksFor reports whether the named provider's word counts for an attempt.
func (t *Tenant) SpeaksFor(name string, terms *attempt.Terms) bool {
	if name == terms.Provider {
		return true
	}
	speaker, owner := t.Providers[name], t.Providers[terms.Provider]
	return speaker != nil && owner != nil && speaker.Config.Type == owner.Config.Type &&
		speaker.Config.URL == owner.Config.URL && speaker.Config.Account == terms.Account
}

func (tx *Tx) idsByProviderRef(ctx context.Context, providerName string, notices []provider.Notice) (map[string]attempt.ID, error) {
	var refs []string
	for _, n := range notices {
		if n.AttemptID == "" {
			refs = append(refs, n.Evidence.ProviderRef)
		}
	}
	if len(refs) == 0 {
		return nil, nil
	}
	rows, err := tx.Query(ctx, `SELECT provider_reference, id, provider, account FROM attempts
		WHERE tenant_id = $1 AND provider_reference = ANY ($2) AND provider_reference <> ''`, tx.tenant.ID, refs)
	if err != nil {
		return nil, err
	}
	ids := map[string]attempt.ID{}
	var ref string
	var terms attempt.Terms
	_, err = pgx.ForEachRow(rows, []any{&ref, &terms.ID, &terms.Provider, &terms.Account}, func() error {
		if tx.tenant.SpeaksFor(providerName, &terms) {
			ids[ref] = terms.ID
		}
		return nil
	})
	return ids, err
}

func providerRefIn(input attempt.Input) string {
	switch in := input.(type) {
	case attempt.Return:
		return in.Result.Evidence.ProviderRef
	case attempt.Observe:
		return in.Evidence.ProviderRef
	}
	return ""
}
