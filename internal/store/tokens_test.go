package store_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"payonce/internal/store"
)

func TestTokenWorksUntilRevokedAndIsStoredHashed(t *testing.T) {
	d, ctx := newDesk(t), t.Context()
	token, secret, err := d.CreateToken(ctx, d.acme, "erp", store.RoleClient)
	require.NoError(t, err)

	var callers errgroup.Group
	for range 50 {
		callers.Go(func() error {
			_, err := d.Authenticate(ctx, secret)
			return err
		})
	}
	require.NoError(t, callers.Wait())
	who, err := d.Authenticate(ctx, secret)
	require.NoError(t, err)
	require.Equal(t, store.Principal{Tenant: d.acme, Name: "erp", Role: store.RoleClient, TokenID: token.ID}, who)
	for _, bad := range []string{"", token.ID, secret + "A", secret + "\x00"} {
		_, err = d.Authenticate(ctx, bad)
		require.ErrorIs(t, err, store.ErrBadToken)
	}
	var stored string
	require.NoError(t, d.Pool.QueryRow(ctx, "SELECT t::text || encode(hash, 'escape') FROM tokens t").Scan(&stored))
	require.NotContains(t, stored, secret[3:])

	require.ErrorIs(t, d.RevokeToken(ctx, d.stranger.Tenant, token.ID), store.ErrNotFound)
	require.NoError(t, d.RevokeToken(ctx, d.acme, token.ID))
	require.NoError(t, d.RevokeToken(ctx, d.acme, token.ID))
	_, err = d.Authenticate(ctx, secret)
	require.ErrorIs(t, err, store.ErrBadToken)
	_, err = d.PrincipalByTokenID(ctx, token.ID)
	require.ErrorIs(t, err, store.ErrBadToken)
	tokens, err := d.Tokens(ctx, d.acme)
	require.NoError(t, err)
	require.NotNil(t, tokens[0].RevokedAt)
	require.Equal(t, []string{"command line token_created", "command line token_revoked"}, d.audited(token.ID))
}

func TestRevocationElsewhereReachesTheCache(t *testing.T) {
	d, ctx := newDesk(t), t.Context()
	_, secret, err := d.CreateToken(ctx, d.acme, "erp", store.RoleClient)
	require.NoError(t, err)
	_, err = d.Authenticate(ctx, secret)
	require.NoError(t, err)
	d.exec("UPDATE tokens SET revoked_at = now()")
	require.Eventually(t, func() bool {
		_, err := d.Authenticate(ctx, secret)
		return errors.Is(err, store.ErrBadToken)
	}, time.Minute, 20*time.Millisecond)
}

func TestDatabaseFailureIsNotABadTokenAndIsNotCached(t *testing.T) {
	d, ctx := newDesk(t), t.Context()
	_, secret, err := d.CreateToken(ctx, d.acme, "erp", store.RoleClient)
	require.NoError(t, err)
	d.exec("ALTER TABLE tokens RENAME TO away")
	_, err = d.Authenticate(ctx, secret)
	require.Error(t, err)
	require.NotErrorIs(t, err, store.ErrBadToken)
	d.exec("ALTER TABLE away RENAME TO tokens")
	_, err = d.Authenticate(ctx, secret)
	require.NoError(t, err)
}

func TestTokenNamesCannotDifferInvisibly(t *testing.T) {
	d := newDesk(t)
	for _, name := range []string{"", "first ", "fir\u200bst", "a  b", "a\nb", "\xff", strings.Repeat("a", 65)} {
		_, _, err := d.CreateToken(t.Context(), d.acme, name, store.RoleOperator)
		d.refused(store.CodeInvalid, err)
	}
	_, _, err := d.CreateToken(t.Context(), d.acme, "first", "admin")
	d.refused(store.CodeInvalid, err)
}
