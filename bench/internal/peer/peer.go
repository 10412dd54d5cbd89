// Package peer holds the services that a team would build instead of using payonce. They do only
// what a durable, idempotent payment needs: no authentication, validation, history or feed.
package peer

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
)

// Kind picks a peer.
type Kind string

// The peers.
const (
	DBOS       Kind = "dbos"
	River      Kind = "river"
	RiverTuned Kind = "river-tuned"
)

// Config sets up a peer on an empty database.
type Config struct {
	Kind        Kind
	DatabaseURL string
	ProviderURL string
	PoolSize    int32
}

type payment struct {
	Key           string `json:"key"`
	Reference     string `json:"reference"`
	AmountMinor   int64  `json:"amount_minor"`
	Currency      string `json:"currency"`
	PaymentMethod string `json:"payment_method"`
}

type outcome struct {
	ID     string `json:"id"`
	Status string `json:"status"`
}

// acceptFunc stores a payment durably. With wait it returns the final status, else "pending".
type acceptFunc func(ctx context.Context, p payment, wait bool) (string, error)

// Serve takes POST /payment-attempts until ctx ends.
func Serve(ctx context.Context, listener net.Listener, cfg Config) error {
	poolConfig, err := pgxpool.ParseConfig(cfg.DatabaseURL)
	if err != nil {
		return err
	}
	poolConfig.MaxConns, poolConfig.MinConns = cfg.PoolSize, cfg.PoolSize
	pool, err := pgxpool.NewWithConfig(ctx, poolConfig)
	if err != nil {
		return err
	}
	bank := &gateway{url: cfg.ProviderURL + "/payments", client: &http.Client{
		Timeout: 30 * time.Second, Transport: &http.Transport{MaxIdleConnsPerHost: 1000},
	}}
	var accept acceptFunc
	if cfg.Kind == DBOS {
		accept, err = startDBOS(ctx, pool, bank)
	} else {
		accept, err = startRiver(ctx, pool, bank, cfg.Kind == RiverTuned)
	}
	if err != nil {
		return err
	}

	mux := http.NewServeMux()
	mux.HandleFunc("GET /readyz", func(http.ResponseWriter, *http.Request) {})
	mux.Handle("POST /payment-attempts", accept)
	failed := make(chan error, 1)
	go func() { failed <- http.Serve(listener, mux) }()
	select {
	case <-ctx.Done():
		return nil
	case err := <-failed:
		return err
	}
}

func (accept acceptFunc) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	p := payment{Key: r.Header.Get("Idempotency-Key")}
	if err := json.NewDecoder(r.Body).Decode(&p); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	status, err := accept(r.Context(), p, r.Header.Get("Prefer") != "")
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(http.StatusAccepted)
	_ = json.NewEncoder(w).Encode(outcome{ID: p.Key, Status: status}) // the client notices a lost reply
}

type gateway struct {
	url    string
	client *http.Client
}

func (g *gateway) charge(ctx context.Context, p payment) (outcome, error) {
	var result outcome
	body, err := json.Marshal(p)
	if err != nil {
		return result, err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, g.url, bytes.NewReader(body))
	if err != nil {
		return result, err
	}
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("Idempotency-Key", p.Key)
	resp, err := g.client.Do(req)
	if err != nil {
		return result, err
	}
	body, err = io.ReadAll(resp.Body)
	if err := errors.Join(err, resp.Body.Close()); err != nil {
		return result, err
	}
	if resp.StatusCode != http.StatusOK {
		return result, fmt.Errorf("the provider answered %d", resp.StatusCode)
	}
	err = json.Unmarshal(body, &result)
	return result, err
}
