package store

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"payonce/internal/attempt"
	"payonce/internal/money"
)

// MaxRunItems bounds a payment run.
const MaxRunItems = 10_000

// RunItem is one request of a run. With a Problem it is not accepted, and of
// Request only Key and Fingerprint count: set them as far as decoding got.
type RunItem struct {
	Request attempt.Request // the store sets its RunID and Actor
	Problem jsontext.Value  // what the API found wrong; stored, and replayed as it is
}

// RunResult is what became of one item. Exactly one field is set.
type RunResult struct {
	AttemptID attempt.ID     `json:"attempt_id,omitzero"`
	Problem   jsontext.Value `json:"problem,omitzero"`
	Refusal   *RunRefusal    `json:"refusal,omitzero"`
}

// RunRefusal is an attempt.Refusal in its stored form, and converts to one.
type RunRefusal struct {
	Code      attempt.Code `json:"code"`
	Detail    string       `json:"detail"`
	AttemptID attempt.ID   `json:"attempt_id,omitzero"`
	Fields    []string     `json:"fields,omitempty"`
}

// Run is a batch of payment requests.
type Run struct {
	ID        string
	Key       string
	CreatedAt time.Time
	CreatedBy string
	Items     int
	Refused   int // items that have no attempt
}

// AcceptedRun is the answer to a run, the same each time that it is posted.
type AcceptedRun struct {
	Run
	Results  []RunResult // in the items' order
	Replayed bool
}

const runColumns = "id, key, created_at, created_by, items, refused"

// AcceptRun accepts a run's items in one transaction. Other items under
// a key that has been used are refused with attempt.CodeKeyReused.
func (s *Store) AcceptRun(ctx context.Context, by Principal, key string, items []RunItem) (AcceptedRun, error) {
	if err := checkRun(key, items); err != nil {
		return AcceptedRun{}, err
	}
	t, fingerprint := by.Tenant, runFingerprint(items)
	id := attempt.Digest("run_", string(t.Salt), key)
	var run AcceptedRun
	err := s.Transact(ctx, t, func(tx *Tx) error {
		run = AcceptedRun{Run: Run{ID: id, Key: key, CreatedAt: tx.Now, CreatedBy: by.Name, Items: len(items)}}
		// A concurrent twin waits here for the first to commit.
		tag, err := tx.Exec(ctx, `INSERT INTO runs (tenant_id, id, key, fingerprint, created_at, created_by, items)
			VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT DO NOTHING`, t.ID, id, key, fingerprint, tx.Now, by.Name, len(items))
		if err != nil {
			return err
		}
		if tag.RowsAffected() == 0 {
			return run.replay(ctx, tx, t, fingerprint)
		}
		return run.accept(ctx, tx, t, items)
	})
	return run, err
}

func checkRun(key string, items []RunItem) error {
	if err := checkText("idempotency_key", key, 255); err != nil {
		return err
	}
	if len(items) == 0 || len(items) > MaxRunItems {
		return invalid("items", "must number 1 to %d", MaxRunItems)
	}
	totals := map[money.Currency]int64{}
	for i := range items {
		if sum := items[i].Request.Amount; items[i].Problem == nil {
			if totals[sum.Currency] += sum.Minor; totals[sum.Currency] > money.MaxMinor {
				return invalid("items", "add up to more than 15 digits in minor units of %s", sum.Currency)
			}
		}
	}
	return nil
}

// runFingerprint hashes what the items mean, in order. It is stored format.
func runFingerprint(items []RunItem) []byte {
	var text []byte
	for i := range items {
		meaning := []byte(items[i].Request.Fingerprint)
		if len(meaning) == 0 {
			meaning = items[i].Problem
		}
		text = append(binary.AppendUvarint(text, uint64(len(items[i].Request.Key))), items[i].Request.Key...)
		text = append(binary.AppendUvarint(text, uint64(len(meaning))), meaning...)
	}
	sum := sha256.Sum256(text)
	return sum[:]
}

func (r *AcceptedRun) replay(ctx context.Context, tx *Tx, t *Tenant, fingerprint []byte) error {
	var first, results []byte
	err := tx.QueryRow(ctx, "SELECT created_at, created_by, refused, fingerprint, results FROM runs WHERE tenant_id = $1 AND id = $2",
		t.ID, r.ID).Scan(&r.CreatedAt, &r.CreatedBy, &r.Refused, &first, &results)
	if err != nil {
		return err
	}
	if !bytes.Equal(first, fingerprint) {
		return &attempt.Refusal{
			Code: attempt.CodeKeyReused, Fields: []string{"items"},
			Detail: fmt.Sprintf("this key belongs to run %s, which has other items", r.ID),
		}
	}
	r.Replayed = true
	return json.Unmarshal(results, &r.Results)
}

func (r *AcceptedRun) accept(ctx context.Context, tx *Tx, t *Tenant, items []RunItem) error {
	r.Results = make([]RunResult, len(items))
	requests, places := make([]attempt.Request, 0, len(items)), make([]int, 0, len(items))
	for i := range items {
		if r.Results[i].Problem = items[i].Problem; items[i].Problem != nil {
			r.Refused++
			continue
		}
		request := items[i].Request
		request.RunID, request.Actor = r.ID, r.CreatedBy
		requests, places = append(requests, request), append(places, i)
	}
	answers, err := tx.Accept(ctx, requests)
	if err != nil {
		return err
	}
	var earlier []string
	for i := range answers {
		answer, result := &answers[i], &r.Results[places[i]]
		if refusal, ok := errors.AsType[*attempt.Refusal](answer.Err); ok {
			result.Refusal = (*RunRefusal)(refusal)
			r.Refused++
			continue
		}
		if answer.Err != nil {
			return answer.Err
		}
		if result.AttemptID = answer.Attempt.ID; answer.Attempt.RunID != r.ID {
			earlier = append(earlier, string(result.AttemptID))
		}
	}
	results, err := json.Marshal(r.Results)
	if err != nil {
		return err
	}
	_, err = tx.Exec(ctx, "UPDATE runs SET refused = $3, earlier = $4, results = $5 WHERE tenant_id = $1 AND id = $2",
		t.ID, r.ID, r.Refused, earlier, results)
	return err
}
