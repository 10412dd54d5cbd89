// Package pgtest gives each test an empty database on a real PostgreSQL: the server of
// PAYONCE_TEST_DATABASE_URL if that is set, or else one started for the test binary.
package pgtest

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"payonce/internal/postgres"
)

var (
	inMain bool
	own    *postgres.Server // nil until a test asks, and where the server is somebody else's
)

var serverURL = sync.OnceValues(func() (string, error) {
	if external := os.Getenv("PAYONCE_TEST_DATABASE_URL"); external != "" {
		return external, nil
	}
	if !inMain {
		return "", errors.New("TestMain must call pgtest.Main")
	}
	var err error
	if own, err = postgres.Start(context.Background(), postgres.Options{}); err != nil {
		return "", err
	}
	return own.URL(), nil
})

// Main runs the tests and then stops the server, if one was started. Call it from TestMain.
func Main(m *testing.M) {
	inMain = true
	code := m.Run()
	if own != nil {
		// The data is thrown away, so a shutdown checkpoint would be wasted time.
		if err := errors.Join(own.Crash(), own.Stop()); err != nil {
			fmt.Fprintln(os.Stderr, "pgtest:", err)
			code = 1
		}
	}
	os.Exit(code)
}

// URL creates an empty database and returns its postgresql:// URL.
func URL(t testing.TB) string {
	t.Helper()
	server, err := serverURL()
	require.NoError(t, err)
	database, err := url.Parse(server)
	require.True(t, err == nil && database.Scheme != "", "PAYONCE_TEST_DATABASE_URL must be a postgresql:// URL")

	name := "payonce_test_" + strings.ToLower(rand.Text())
	require.NoError(t, execute(server, "CREATE DATABASE "+name+" TEMPLATE template0"))
	if own == nil {
		t.Cleanup(func() { require.NoError(t, execute(server, "DROP DATABASE IF EXISTS "+name+" WITH (FORCE)")) })
	}
	database.Path, database.RawPath = "/"+name, ""
	return database.String()
}

// Tool is the path of a client program, such as pg_dump or pg_restore, that suits the server.
func Tool(t testing.TB, name string) string {
	t.Helper()
	_, err := serverURL()
	require.NoError(t, err)
	find := postgres.InstalledTool
	if own != nil {
		find = own.Tool
	}
	path, err := find(name)
	require.NoError(t, err)
	return path
}

// execute has no context to take: a test's own is cancelled before its cleanups run.
func execute(server, statement string) error {
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, server)
	if err != nil {
		return err
	}
	_, err = conn.Exec(ctx, statement)
	return errors.Join(err, conn.Close(ctx))
}
