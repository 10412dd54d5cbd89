package main

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
	"github.com/stretchr/testify/require"

	"payonce/internal/postgres/pgtest"
	"payonce/internal/store"
	"payonce/internal/store/storetest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func TestTokenCommands(t *testing.T) {
	const yaml = `tenants: {acme: {providers: {bank: {type: http, url: "https://bank.example", key_window: 24h}}}}`
	url, file := pgtest.URL(t), filepath.Join(t.TempDir(), "payonce.yaml")
	require.NoError(t, os.WriteFile(file, []byte(yaml), 0o600))
	run := func(tenant string, args ...string) (string, error) {
		var out strings.Builder
		parser := kong.Must(&tokenCmd{}, kong.Writers(&out, &out), kong.BindTo(t.Context(), (*context.Context)(nil)))
		command, err := parser.Parse(append(args, "--config", file, "--database-url", url, "--tenant", tenant))
		require.NoError(t, err)
		err = command.Run()
		return out.String(), err
	}

	printed, err := run("acme", "create", "--role", "client", "--name", "erp")
	require.NoError(t, err)
	secret := strings.TrimSuffix(printed, "\n")
	s := storetest.OpenAt(t, url, yaml)
	who, err := s.Authenticate(t.Context(), secret)
	require.NoError(t, err)
	list, err := run("acme", "list")
	require.NoError(t, err)
	require.Regexp(t, who.TokenID+` +erp +client .* -\n`, list)

	_, err = run("acne", "list")
	require.ErrorContains(t, err, `no tenant "acne"; it has acme`)
	_, err = run("acme", "revoke")
	require.ErrorContains(t, err, "either")
	_, err = run("acme", "revoke", secret)
	require.ErrorContains(t, err, "no such token")
	require.NotContains(t, err.Error(), secret)
	for _, args := range [][]string{{"revoke", who.TokenID}, {"revoke", "--name", "ERP"}} {
		printed, err = run("acme", args...)
		require.NoError(t, err)
		require.Contains(t, printed, who.TokenID)
		_, err = s.PrincipalByTokenID(t.Context(), who.TokenID)
		require.ErrorIs(t, err, store.ErrBadToken)
	}
}
