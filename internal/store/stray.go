package store

import (
	"crypto/sha256"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/jackc/pgx/v5"

	"payonce/internal/attempt"
	"payonce/internal/provider"
)

type strayKey struct {
	tenantID int32
	subject  string
}

type stray struct {
	digest   []byte
	provider string
	attempt.Observe
}

const straysSQL = `SELECT s.tenant_id, s.subject, s.digest, s.provider, s.source, s.evidence
	FROM unnest($1::int4[], $2::text[]) k (tenant_id, subject) JOIN strays s USING (tenant_id, subject)`

func (w *workingSet) keepStrays(rows pgx.Rows) error {
	w.strays = map[strayKey][]stray{}
	for rows.Next() {
		var key strayKey
		var s stray
		var evidence []byte
		if err := rows.Scan(&key.tenantID, &key.subject, &s.digest, &s.provider, &s.Source, &evidence); err != nil {
			return err
		}
		if err := json.Unmarshal(evidence, &s.Evidence); err != nil {
			return err
		}
		w.strays[key] = append(w.strays[key], s)
	}
	return rows.Err()
}

func (tx *Tx) keepStray(providerName string, source attempt.Source, n provider.Notice) error {
	evidence, err := json.Marshal(n.Evidence)
	if err != nil {
		return err
	}
	subject, digest := n.Evidence.ProviderRef, sha256.Sum256(append([]byte(providerName), evidence...))
	if n.AttemptID != "" {
		subject = string(n.AttemptID)
		summary := fmt.Sprintf("A %s from %s says that %s is %s", source, providerName, n.AttemptID, n.Evidence.Finding)
		if n.Evidence.Amount.Minor != 0 {
			summary += ", for " + n.Evidence.Amount.String()
		}
		if n.Evidence.ProviderRef != "" {
			summary += ", as " + n.Evidence.ProviderRef
		}
		if n.Evidence.Finding == attempt.FoundSucceeded {
			tx.effects.extra.Queue(closeCaseSQL, tx.tenant.ID, strayCaseID(providerName, subject, attempt.FoundProcessing), tx.Now, source,
				"It has since succeeded, which has a case of its own.")
		}
		tx.effects.extra.Queue(openCaseSQL, tx.tenant.ID, strayCaseID(providerName, subject, n.Evidence.Finding), attempt.CaseUnmatchedCharge, "",
			providerName, summary+". No attempt at that provider has this id.", tx.Now)
	}
	tx.effects.extra.Queue(`INSERT INTO strays (tenant_id, subject, digest, provider, source, evidence, received_at)
		VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT DO NOTHING`,
		tx.tenant.ID, subject, digest[:], providerName, source, evidence, tx.Now)
	return nil
}

// strayCaseID sets a success apart, so that dismissing lesser news cannot hide it.
func strayCaseID(providerName, subject string, finding attempt.Finding) string {
	if finding != attempt.FoundSucceeded {
		subject += " unpaid"
	}
	return attempt.Digest("case_", providerName, subject)
}

// applyStrays gives a locked attempt the evidence that came before it, or before its provider's id.
func (tx *Tx) applyStrays(t *Tenant, row *workingRow, subject string) {
	key := strayKey{t.ID, subject}
	for _, s := range tx.working.strays[key] {
		if !t.SpeaksFor(s.provider, &row.Terms) {
			continue
		}
		if _, err := tx.apply(t, row, s.Observe); err != nil {
			continue // it stays stored
		}
		tx.effects.extra.Queue(`DELETE FROM strays WHERE tenant_id = $1 AND subject = $2 AND digest = $3`, t.ID, subject, s.digest)
		tx.effects.extra.Queue(closeCaseSQL, t.ID, strayCaseID(s.provider, subject, s.Evidence.Finding), tx.Now, s.Source, "Its attempt has appeared.")
	}
	delete(tx.working.strays, key)
}
