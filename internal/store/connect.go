package store

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

const (
	defaultConnections = 16
	connectTimeout     = 5 * time.Second
	// pollTimeout frees a loop that many depend on from a connection that died silently.
	pollTimeout = 5 * time.Second
)

// Connect opens a pool, and reports whether a pooler stands in between.
func Connect(ctx context.Context, url string) (pool *pgxpool.Pool, pooled bool, err error) {
	cfg, err := pgxpool.ParseConfig(url)
	if err != nil {
		// The parser's message can quote the password.
		return nil, false, errors.New("the database URL is not a PostgreSQL connection string")
	}
	if !strings.Contains(url, "pool_max_conns") {
		cfg.MaxConns = defaultConnections
	}
	// Migration holds a lock on one connection while it works on others.
	cfg.MaxConns = max(cfg.MaxConns, 4)
	if cfg.ConnConfig.ConnectTimeout == 0 {
		cfg.ConnConfig.ConnectTimeout = connectTimeout
	}
	cfg.MaxConnIdleTime = time.Minute
	if _, named := cfg.ConnConfig.RuntimeParams["application_name"]; !named {
		cfg.ConnConfig.RuntimeParams["application_name"] = "payonce"
	}

	if pooled, err = behindPooler(ctx, cfg.ConnConfig); err != nil {
		return nil, false, fmt.Errorf("connect to the database: %w", err)
	}
	if pooled {
		// Named statements belong to a session, which a pooler does not keep.
		cfg.ConnConfig.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe
	} else {
		// One high estimate makes PostgreSQL spend 300 ms compiling a query that runs in one.
		cfg.ConnConfig.RuntimeParams["jit"] = "off"
	}
	pool, err = pgxpool.NewWithConfig(context.WithoutCancel(ctx), cfg)
	return pool, pooled, err
}

// behindPooler relies on a pooler greeting its clients with a made-up process id.
func behindPooler(ctx context.Context, cfg *pgx.ConnConfig) (bool, error) {
	conn, err := pgx.ConnectConfig(ctx, cfg)
	if err != nil {
		return false, err
	}
	var pid uint32
	err = conn.QueryRow(ctx, `SELECT pg_backend_pid()`, pgx.QueryExecModeSimpleProtocol).Scan(&pid)
	return pid != conn.PgConn().PID(), errors.Join(err, conn.Close(ctx))
}
