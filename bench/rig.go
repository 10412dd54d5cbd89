package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"

	"payonce/bench/internal/peer"
)

const (
	tenantName    = "tenant0"
	webhookSecret = "whsec_YmVuY2htYXJrLXNlY3JldC1ub3QtZm9yLXJlYWwtdXNl"
)

// setup says what to start. The zero value is one payonce instance at its default settings.
type setup struct {
	peer      peer.Kind
	provider  string // extra provider settings, as members of a YAML flow mapping
	notify    bool
	tenants   int
	instances int
}

// rig is a running contender on a database of its own. The embedded process is its first instance.
type rig struct {
	*process
	lab       *lab
	setup     setup
	instances []*process
	db        *pgx.Conn
	dbURL     string
	config    string
	accepted  int // payments that the provider must have charged once all are settled
}

// with gives fn a new contender and an unused provider, and removes the contender afterwards, so
// that its polling and vacuuming cannot slow the next one.
func (l *lab) with(ctx context.Context, s setup, fn func(*rig) error) (err error) {
	if err := l.provider.do(request{path: "/reset", body: []byte{}}, nil); err != nil {
		return err
	}
	address, err := url.Parse(l.databaseURL)
	if err != nil {
		return errors.New("-database-url must be a postgresql:// URL")
	}
	name := "payonce_bench_" + strings.ToLower(rand.Text())
	if _, err := l.admin.Exec(ctx, "CREATE DATABASE "+name); err != nil {
		return err
	}
	address.Path, address.RawPath = "/"+name, ""
	r := &rig{lab: l, setup: s, dbURL: address.String()}
	defer func() {
		if err != nil && r.process != nil && ctx.Err() == nil {
			err = fmt.Errorf("%w\n%s", err, r.logTail())
		}
		err = errors.Join(err, r.stop())
		_, dropErr := l.admin.Exec(context.WithoutCancel(ctx), "DROP DATABASE "+name+" WITH (FORCE)")
		err = errors.Join(err, dropErr)
	}()
	if r.db, err = pgx.Connect(ctx, r.dbURL); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, r.db.Close(context.WithoutCancel(ctx))) }()
	if err := r.start(ctx); err != nil {
		return err
	}
	return fn(r)
}

func (r *rig) start(ctx context.Context) error {
	l := r.lab
	env := []string{"DATABASE_URL=" + r.dbURL}
	command := func(addr string) []string {
		return []string{l.self, childCommand, string(r.setup.peer), addr, l.provider.url, strconv.Itoa(l.peerPool)}
	}
	if r.setup.peer == "" {
		if err := r.writeConfig(); err != nil {
			return err
		}
		env = append(env, l.env...)
		command = func(addr string) []string {
			return append([]string{l.binary, "serve", "--config", r.config, "--listen", addr}, l.args...)
		}
	}
	for range max(1, r.setup.instances) {
		p, err := l.spawn(ctx, cmp.Or(string(r.setup.peer), "payonce"), env, command)
		if err != nil {
			return err
		}
		r.instances = append(r.instances, p)
		r.process = r.instances[0]
		if r.setup.peer == "" {
			if p.token, err = r.newToken(ctx, "client"); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *rig) stop() (err error) {
	for _, p := range r.instances {
		err = errors.Join(err, p.stop())
	}
	r.instances = nil
	return err
}

func (r *rig) writeConfig() error {
	text := []byte("tenants:\n")
	for i := range max(1, r.setup.tenants) {
		text = fmt.Appendf(text, "  tenant%d:\n    providers:\n      bank: {type: http, url: %q, token: bench, key_window: 24h, webhook_secrets: [%s], %s}\n",
			i, r.lab.provider.url, webhookSecret, r.setup.provider)
		if r.setup.notify {
			text = fmt.Appendf(text, "    notify: [{name: erp, url: %q, secrets: [%s]}]\n", r.lab.provider.url+"/hooks", webhookSecret)
		}
	}
	r.config = filepath.Join(r.lab.scratch, "payonce.yaml")
	return os.WriteFile(r.config, text, 0o600)
}

func (r *rig) newToken(ctx context.Context, role string) (string, error) {
	cmd := exec.CommandContext(ctx, r.lab.binary, "token", "create", "--config", r.config, "--tenant", tenantName, "--role", role, "--name", newKey())
	var problem strings.Builder
	cmd.Env, cmd.Stderr = append(os.Environ(), "DATABASE_URL="+r.dbURL), &problem
	token, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("token create: %w: %s", err, &problem)
	}
	return strings.TrimSpace(string(token)), nil
}
