package postgres

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestOnlyAbandonedScratchIsRemoved(t *testing.T) {
	parent := t.TempDir()
	mkdir := func(name string, age time.Duration) string {
		path, then := filepath.Join(parent, name), time.Now().Add(-age)
		require.NoError(t, os.Mkdir(path, 0o700))
		require.NoError(t, os.Chtimes(path, then, then))
		return path
	}
	abandoned, fresh, foreign := mkdir("payonce-pg-1", time.Hour), mkdir("payonce-pg-2", -time.Hour), mkdir("other", time.Hour)
	held, err := lockScratch(mkdir("payonce-pg-3", time.Hour))
	require.NoError(t, err)

	removeAbandoned(parent)

	require.NoDirExists(t, abandoned)
	for _, kept := range []string{fresh, foreign, held.path} {
		require.DirExists(t, kept)
	}
	require.NoError(t, held.remove())
}
