package store

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"strings"
	"time"
	"unicode"

	"github.com/jackc/pgx/v5"

	"payonce/internal/attempt"
)

// Role is what a token may do.
type Role string

// The roles.
const (
	RoleClient   Role = "client"   // creates, cancels and reads attempts
	RoleOperator Role = "operator" // reads and works cases
	RoleViewer   Role = "viewer"   // reads
)

const (
	secretPrefix  = "po_"
	maxTokenName  = 64
	administrator = "command line" // the audit log's name for whoever holds the database's credentials
	tokenColumns  = "id, name, role, created_at, revoked_at"
)

// Token is a token without its secret.
type Token struct {
	ID        string
	Name      string // one person or system; it may hold several tokens
	Role      Role
	CreatedAt time.Time
	RevokedAt *time.Time
}

// A fast hash will do: secrets are random, so there is nothing to guess.
func hashSecret(secret string) [sha256.Size]byte { return sha256.Sum256([]byte(secret)) }

func randomID(prefix string) string { return prefix + strings.ToLower(rand.Text()) }

// CreateToken returns a new token and its secret, of which only a hash is kept.
func (s *Store) CreateToken(ctx context.Context, t *Tenant, name string, role Role) (Token, string, error) {
	if err := checkText("name", name, maxTokenName); err != nil {
		return Token{}, "", err
	}
	// Names tell operators apart, so two must not differ by something invisible.
	if name != strings.Join(strings.Fields(name), " ") || strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return Token{}, "", invalid("name", "must be printable words with single spaces between them")
	}
	if role != RoleClient && role != RoleOperator && role != RoleViewer {
		return Token{}, "", invalid("role", "must be client, operator or viewer")
	}
	token := Token{ID: randomID("tok_"), Name: name, Role: role}
	secret := secretPrefix + rand.Text() + rand.Text()
	hash := hashSecret(secret)
	err := pgx.BeginFunc(ctx, s.Pool, func(tx pgx.Tx) error {
		err := tx.QueryRow(ctx, "INSERT INTO tokens (id, hash, tenant_id, name, role) VALUES ($1, $2, $3, $4, $5) RETURNING created_at",
			token.ID, hash[:], t.ID, name, role).Scan(&token.CreatedAt)
		if err != nil {
			return err
		}
		return token.audit(ctx, tx, t, AuditTokenCreated)
	})
	if err != nil {
		return Token{}, "", err
	}
	return token, secret, nil
}

// Tokens lists a tenant's tokens, revoked ones included, oldest first.
func (s *Store) Tokens(ctx context.Context, t *Tenant) ([]Token, error) {
	return collect(ctx, s.Pool, pgx.RowToStructByPos[Token],
		"SELECT "+tokenColumns+" FROM tokens WHERE tenant_id = $1 ORDER BY created_at, id", t.ID)
}

// RevokeToken ends a token on every instance within a second. A repeat changes nothing.
func (s *Store) RevokeToken(ctx context.Context, t *Tenant, id string) error {
	if !Storable(id) {
		return ErrNotFound
	}
	defer s.tokens.forget()
	return pgx.BeginFunc(ctx, s.Pool, func(tx pgx.Tx) error {
		token, err := one(ctx, tx, pgx.RowToStructByPos[Token],
			"SELECT "+tokenColumns+" FROM tokens WHERE tenant_id = $1 AND id = $2 FOR UPDATE", t.ID, id)
		if err != nil || token.RevokedAt != nil {
			return err
		}
		if _, err := tx.Exec(ctx, "UPDATE tokens SET revoked_at = now() WHERE id = $1", id); err != nil {
			return err
		}
		return token.audit(ctx, tx, t, AuditTokenRevoked)
	})
}

func (k Token) audit(ctx context.Context, tx pgx.Tx, t *Tenant, action AuditAction) error {
	return Audit(ctx, tx, Principal{Tenant: t, Name: administrator}, action, k.Name+" ("+string(k.Role)+")", k.ID)
}

// Principal is who is calling.
type Principal struct {
	Tenant  *Tenant
	Name    string
	Role    Role
	TokenID string
}

func (p Principal) mustOperate() error {
	if p.Role != RoleOperator {
		return &attempt.Refusal{Code: CodeForbidden, Detail: "this needs an operator's token"}
	}
	return nil
}

// ErrBadToken means that a token is unknown, revoked, or of a tenant that the config no longer has.
var ErrBadToken = errors.New("unknown or revoked token")
