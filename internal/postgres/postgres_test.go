package postgres_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"payonce/internal/postgres"
)

// ownerDir turns the test binary into a process that holds a server until it is killed.
const ownerDir = "PAYONCE_TEST_OWNER_DIR"

func TestMain(m *testing.M) {
	dir := os.Getenv(ownerDir)
	if dir == "" {
		os.Exit(m.Run())
	}
	server, err := postgres.Start(context.Background(), postgres.Options{Dir: dir})
	if err != nil {
		panic(err)
	}
	fmt.Println(server.URL())
	_, _ = io.Copy(io.Discard, os.Stdin)
}

func start(t *testing.T, opts postgres.Options) *postgres.Server {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel() // the server must outlive it
	server, err := postgres.Start(ctx, opts)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, server.Stop()) })
	return server
}

func query(t *testing.T, url, sql string) string {
	conn, err := pgx.Connect(t.Context(), url)
	require.NoError(t, err)
	defer func() { require.NoError(t, conn.Close(t.Context())) }()
	results, err := conn.PgConn().Exec(t.Context(), sql).ReadAll()
	require.NoError(t, err)
	return string(results[len(results)-1].Rows[0][0])
}

func TestCommitsSurviveACrashOnTheSamePort(t *testing.T) {
	t.Parallel()
	server := start(t, postgres.Options{Settings: map[string]string{"work_mem": "5MB"}})
	require.Equal(t, "on", query(t, server.URL(), "CREATE TABLE kept AS SELECT 42 AS n; SHOW fsync"))

	require.NoError(t, server.Crash())
	_, err := pgx.Connect(t.Context(), server.URL())
	require.Error(t, err)

	require.NoError(t, server.Restart(t.Context()))
	require.Contains(t, server.Log(), "automatic recovery in progress")
	require.Equal(t, "42", query(t, server.URL(), "SELECT n FROM kept"))
	require.Equal(t, "5MB", query(t, server.URL(), "SHOW work_mem"))
}

func TestServerEndsWithAKilledOwnerAndDataInAPrivateDirSurvives(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	require.NoError(t, os.Chmod(dir, 0o700))
	owner := exec.CommandContext(t.Context(), os.Args[0])
	owner.Env, owner.Stderr = append(os.Environ(), ownerDir+"="+dir), os.Stderr
	_, err := owner.StdinPipe()
	require.NoError(t, err)
	output, err := owner.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, owner.Start())
	url, _, err := bufio.NewReader(output).ReadLine()
	require.NoError(t, err)
	data := query(t, string(url), "CREATE TABLE kept AS SELECT 42 AS n; SHOW data_directory")
	t.Cleanup(func() {
		require.NoError(t, os.RemoveAll(data))
		require.NoError(t, os.RemoveAll(data+".embedded-postgres.lock"))
	})

	require.NoError(t, owner.Process.Kill())
	require.Error(t, owner.Wait())
	require.Eventually(t, func() bool {
		_, err := os.Stat(filepath.Join(data, "postmaster.pid"))
		return os.IsNotExist(err)
	}, time.Minute, 10*time.Millisecond)

	require.Equal(t, "42", query(t, start(t, postgres.Options{Dir: dir}).URL(), "SELECT n FROM kept"))
}
