package pgtest_test

import (
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"

	"payonce/internal/postgres/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func TestEachDatabaseIsItsOwn(t *testing.T) {
	run := func(tool string, args ...string) string {
		output, err := exec.CommandContext(t.Context(), pgtest.Tool(t, tool), args...).CombinedOutput()
		require.NoError(t, err, string(output))
		return string(output)
	}
	first, second := pgtest.URL(t), pgtest.URL(t)
	run("psql", "-Xc", "CREATE TABLE marker ()", first)
	require.Contains(t, run("pg_dump", first), "marker")
	require.NotContains(t, run("pg_dump", second), "marker")
}
