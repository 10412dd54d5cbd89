package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"

	"github.com/jackc/pgx/v5"
	"github.com/shirou/gopsutil/v4/cpu"

	"payonce/internal/postgres"
)

// lab is what every scenario shares: one PostgreSQL server and one provider.
type lab struct {
	options
	contenders []contender
	self       string
	scratch    string
	server     *postgres.Server
	admin      *pgx.Conn
	provider   *process
}

func (l *lab) open(ctx context.Context) (err error) {
	if l.self, err = os.Executable(); err != nil {
		return err
	}
	if l.scratch, err = os.MkdirTemp("", "payonce-bench-"); err != nil {
		return err
	}
	l.logs = cmp.Or(l.logs, l.scratch)
	if err := os.MkdirAll(l.logs, 0o755); err != nil {
		return err
	}
	if l.databaseURL == "" {
		if l.server, err = postgres.Start(ctx, postgres.Options{Settings: l.settings}); err != nil {
			return err
		}
		l.databaseURL = l.server.URL()
	}
	if l.admin, err = pgx.Connect(ctx, l.databaseURL); err != nil {
		return err
	}
	if err := l.describe(ctx); err != nil {
		return err
	}
	l.provider, err = l.spawn(ctx, "provider", nil, func(addr string) []string {
		return []string{l.self, childCommand, "provider", addr}
	})
	return err
}

// describe prints what the figures depend on, and refuses a server that would flatter them.
func (l *lab) describe(ctx context.Context) error {
	var version, buffers, fsync, commit string
	err := l.admin.QueryRow(ctx, `SELECT current_setting('server_version'), current_setting('shared_buffers'),
		current_setting('fsync'), current_setting('synchronous_commit')`).Scan(&version, &buffers, &fsync, &commit)
	if err != nil {
		return err
	}
	if fsync != "on" || commit == "off" {
		return errors.New("the server must have fsync and synchronous_commit on")
	}
	cpus, err := cpu.InfoWithContext(ctx)
	if err != nil || len(cpus) == 0 {
		cpus = []cpu.InfoStat{{ModelName: runtime.GOARCH}}
	}
	fmt.Printf("%d cores (%s), %s, %s\nPostgreSQL %s, fsync on, shared_buffers %s\n%d clients, %d rounds of %v\n",
		runtime.NumCPU(), cpus[0].ModelName, runtime.GOOS, runtime.Version(), version, buffers, l.clients, l.rounds, l.duration)
	return nil
}

func (l *lab) close() (err error) {
	if l.provider != nil {
		err = l.provider.stop()
	}
	if l.admin != nil {
		err = errors.Join(err, l.admin.Close(context.Background()))
	}
	if l.server != nil {
		err = errors.Join(err, l.server.Stop())
	}
	return errors.Join(err, os.RemoveAll(l.scratch))
}
