package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"payonce/faults/check"
	"payonce/internal/postgres"
)

// Short limits, so that leases, deadlines and cases all come round many times in a run.
const (
	tenant      = "acme"
	callTimeout = time.Second
	minBudget   = 300 * time.Millisecond
	maxSends    = 4
	caseAfter   = 2 * time.Second
)

// world is all that one seed runs in.
type world struct {
	*weather
	options
	seed     uint64
	dir      string
	database *postgres.Server
	proxy    *dbProxy
	fleet    *fleet
	banks    []*bank
	witness  *witness
	cleanups []func() error

	clientToken, operatorToken http.Header
}

func (w *world) bank(name string) *bank {
	return w.banks[slices.IndexFunc(w.banks, func(b *bank) bool { return b.name == name })]
}

// build starts everything. Whatever it returns, end ctx and then call dismantle.
func (w *world) build(ctx context.Context) (err error) {
	w.witness = &witness{
		accepted: map[string]bool{},
		run:      check.Run{MinBudget: minBudget, MaxSends: maxSends, Glimpsed: map[string][]check.Row{}},
	}
	w.fleet = &fleet{
		binary: w.binary, config: filepath.Join(w.dir, "payonce.yaml"), witness: w.witness,
		client: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 512}},
	}
	w.onExit(func() error {
		w.running.Wait()
		w.fleet.client.CloseIdleConnections()
		return nil
	})
	for _, step := range []func(context.Context) error{w.startDatabase, w.openBanks, w.startInstances} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	if w.clientToken, err = w.fleet.newToken(ctx, "client"); err != nil {
		return err
	}
	w.operatorToken, err = w.fleet.newToken(ctx, "operator")
	return err
}

func (w *world) onExit(cleanup func() error) { w.cleanups = append(w.cleanups, cleanup) }

func (w *world) dismantle() (err error) {
	for _, cleanup := range slices.Backward(w.cleanups) {
		err = errors.Join(err, cleanup())
	}
	return err
}

func (w *world) startDatabase(ctx context.Context) error {
	address, err := freeAddress(ctx)
	if err != nil {
		return err
	}
	if w.database, err = postgres.Start(ctx, postgres.Options{Port: address.AddrPort().Port()}); err != nil {
		return err
	}
	w.onExit(func() error {
		return errors.Join(os.WriteFile(filepath.Join(w.dir, "postgres.log"), []byte(w.database.Log()), 0o600), w.database.Stop())
	})
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	w.onExit(listener.Close)
	w.proxy = &dbProxy{weather: w.weather, database: address.String()}
	w.running.Go(func() { w.proxy.serve(ctx, listener) })

	proxied, err := url.Parse(w.database.URL())
	if err != nil {
		return err
	}
	proxied.Host, proxied.RawQuery = listener.Addr().String(), "sslmode=disable"
	w.fleet.databaseURL = proxied.String()
	return nil
}

func (w *world) openBanks(ctx context.Context) error {
	config := fmt.Sprintf("tenants:\n  %s:\n    providers:\n", tenant)
	for _, kind := range bankKinds {
		b, err := kind.open(&network{
			weather: w.weather, life: ctx, name: kind.name, fleet: w.fleet,
			sends: map[string][]check.Send{}, told: map[string]check.News{}, unlucky: map[string]bool{},
		})
		if err != nil {
			return err
		}
		server := httptest.NewServer(b.network)
		w.onExit(func() error {
			server.Close()
			return nil
		})
		w.banks = append(w.banks, b)
		config += fmt.Sprintf("      %s: {%s, url: %q, call_timeout: %s, min_budget: %s, max_sends: %d, "+
			"rate_limit: 10000, case_after: %s, processing_limit: %s}\n",
			b.name, b.settings, server.URL, callTimeout, minBudget, maxSends, caseAfter, 2*caseAfter)
	}
	return os.WriteFile(w.fleet.config, []byte(config), 0o600)
}

// startInstances starts all three at once, on an empty database.
func (w *world) startInstances(ctx context.Context) error {
	for i := range 3 {
		address, err := freeAddress(ctx)
		if err != nil {
			return err
		}
		log, err := os.Create(filepath.Join(w.dir, fmt.Sprintf("instance-%d.log", i+1)))
		if err != nil {
			return err
		}
		in := &instance{fleet: w.fleet, address: address.String(), log: log}
		w.onExit(func() error {
			in.end()
			return log.Close()
		})
		w.fleet.instances = append(w.fleet.instances, in)
	}
	var starting errgroup.Group
	for _, in := range w.fleet.instances {
		starting.Go(func() error { return in.start(ctx) })
	}
	return starting.Wait()
}
