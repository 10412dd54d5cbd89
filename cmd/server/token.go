package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/alecthomas/kong"

	"payonce/internal/store"
)

type tokenCmd struct {
	Create tokenCreateCmd `cmd:"" help:"Make a token and print it. Only its hash is kept, so it cannot be shown again."`
	List   tokenListCmd   `cmd:"" help:"List a tenant's tokens, without their secrets."`
	Revoke tokenRevokeCmd `cmd:"" help:"End a token on every instance within a second."`
}

type tenantFlags struct {
	storeFlags
	Tenant string `required:"" placeholder:"NAME" help:"A tenant in the config file."`
}

func (f tenantFlags) with(ctx context.Context, do func(*store.Store, *store.Tenant) error) error {
	s, err := f.open(ctx)
	if err != nil {
		return err
	}
	defer s.Close()
	if t, ok := s.Tenant(f.Tenant); ok {
		return do(s, t)
	}
	var names []string
	for _, t := range s.Tenants() {
		names = append(names, t.Name)
	}
	return fmt.Errorf("%s has no tenant %q; it has %s", f.Config, f.Tenant, strings.Join(names, ", "))
}

type tokenCreateCmd struct {
	tenantFlags
	Role store.Role `required:"" enum:"client,operator,viewer" help:"client pays, operator works cases, viewer reads."`
	Name string     `required:"" help:"The person or system that holds it. Tokens of one name count as one operator."`
}

func (c *tokenCreateCmd) Run(ctx context.Context, command *kong.Context) error {
	return c.with(ctx, func(s *store.Store, t *store.Tenant) error {
		_, secret, err := s.CreateToken(ctx, t, c.Name, c.Role)
		if err != nil {
			return err
		}
		_, err = fmt.Fprintln(command.Stdout, secret)
		return err
	})
}

type tokenListCmd struct{ tenantFlags }

func (c *tokenListCmd) Run(ctx context.Context, command *kong.Context) error {
	return c.with(ctx, func(s *store.Store, t *store.Tenant) error {
		tokens, err := s.Tokens(ctx, t)
		if err != nil {
			return err
		}
		lines := []string{"ID\tNAME\tROLE\tCREATED\tREVOKED"}
		for _, token := range tokens {
			revoked := "-"
			if token.RevokedAt != nil {
				revoked = token.RevokedAt.UTC().Format(time.RFC3339)
			}
			lines = append(lines, strings.Join([]string{token.ID, token.Name, string(token.Role), token.CreatedAt.UTC().Format(time.RFC3339), revoked}, "\t"))
		}
		table := tabwriter.NewWriter(command.Stdout, 0, 0, 2, ' ', 0)
		_, err = fmt.Fprintln(table, strings.Join(lines, "\n"))
		return errors.Join(err, table.Flush())
	})
}

type tokenRevokeCmd struct {
	tenantFlags
	ID   string `arg:"" optional:"" help:"The token's id, as 'token list' shows it."`
	Name string `env:"-" help:"In place of an id: revoke every token of this name."`
}

func (c *tokenRevokeCmd) Run(ctx context.Context, command *kong.Context) error {
	if (c.ID == "") == (c.Name == "") {
		return errors.New("give either a token's id or --name")
	}
	return c.with(ctx, func(s *store.Store, t *store.Tenant) error {
		tokens, err := s.Tokens(ctx, t)
		if err != nil {
			return err
		}
		var found bool
		for _, token := range tokens {
			if token.ID != c.ID && !strings.EqualFold(token.Name, c.Name) {
				continue
			}
			found = true
			if err := s.RevokeToken(ctx, t, token.ID); err != nil {
				return err
			}
			if _, err := fmt.Fprintf(command.Stdout, "revoked %s (%s)\n", token.ID, token.Name); err != nil {
				return err
			}
		}
		if !found {
			// The argument is not quoted, in case it is the secret itself.
			return fmt.Errorf("tenant %s has no such token; 'token list' shows their ids and names", t.Name)
		}
		return nil
	})
}
