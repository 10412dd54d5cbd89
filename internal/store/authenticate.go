package store

import (
	"context"
	"crypto/sha256"
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/singleflight"
)

const (
	tokenCacheLife     = time.Second // the longest that a revoked token still works
	tokenCacheSize     = 10_000
	tokenLookupTimeout = 5 * time.Second
)

// tokenCache is replaced as a whole when it is old, so nothing needs evicting.
type tokenCache struct {
	current atomic.Pointer[tokenGeneration]
}

type tokenGeneration struct {
	born    time.Time
	asking  singleflight.Group
	mu      sync.RWMutex
	answers map[[sha256.Size]byte]Principal // the zero Principal for a bad token
}

func (c *tokenCache) forget() { c.current.Store(nil) }

func (c *tokenCache) generation() *tokenGeneration {
	for {
		g := c.current.Load()
		if g != nil && time.Since(g.born) < tokenCacheLife {
			return g
		}
		c.current.CompareAndSwap(g, &tokenGeneration{born: time.Now(), answers: map[[sha256.Size]byte]Principal{}})
	}
}

func (g *tokenGeneration) get(hash [sha256.Size]byte) (Principal, bool) {
	g.mu.RLock()
	defer g.mu.RUnlock()
	p, ok := g.answers[hash]
	return p, ok
}

func (g *tokenGeneration) put(hash [sha256.Size]byte, p Principal) {
	room := tokenCacheSize
	if p.Tenant == nil {
		room /= 2 // bad tokens must not crowd out good ones
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if len(g.answers) < room {
		g.answers[hash] = p
	}
}

// Authenticate says whose secret this is, or returns ErrBadToken.
func (s *Store) Authenticate(ctx context.Context, secret string) (Principal, error) {
	if !strings.HasPrefix(secret, secretPrefix) {
		return Principal{}, ErrBadToken
	}
	hash, g := hashSecret(secret), s.tokens.generation()
	p, known := g.get(hash)
	if !known {
		select {
		case <-ctx.Done():
			return Principal{}, ctx.Err()
		case answer := <-s.askForToken(ctx, g, hash):
			if answer.Err != nil {
				return Principal{}, answer.Err
			}
			p = answer.Val.(Principal)
		}
	}
	if p.Tenant == nil {
		return Principal{}, ErrBadToken
	}
	return p, nil
}

// askForToken makes one query for all concurrent callers; the first to leave does not end it.
func (s *Store) askForToken(ctx context.Context, g *tokenGeneration, hash [sha256.Size]byte) <-chan singleflight.Result {
	return g.asking.DoChan(string(hash[:]), func() (any, error) {
		if p, known := g.get(hash); known {
			return p, nil
		}
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), tokenLookupTimeout)
		defer cancel()
		p, err := s.findPrincipal(ctx, "hash = $1", hash[:])
		if err != nil && !errors.Is(err, ErrBadToken) {
			return nil, err
		}
		g.put(hash, p)
		return p, nil
	})
}

// PrincipalByTokenID is Authenticate for a session, which keeps a token's id and not its secret.
func (s *Store) PrincipalByTokenID(ctx context.Context, id string) (Principal, error) {
	return s.findPrincipal(ctx, "id = $1", id)
}

func (s *Store) findPrincipal(ctx context.Context, condition string, value any) (Principal, error) {
	var p Principal
	var tenantID int32
	err := s.Pool.QueryRow(ctx, "SELECT tenant_id, name, role, id FROM tokens WHERE revoked_at IS NULL AND "+condition, value).
		Scan(&tenantID, &p.Name, &p.Role, &p.TokenID)
	if errors.Is(err, pgx.ErrNoRows) {
		return Principal{}, ErrBadToken
	}
	if err != nil {
		return Principal{}, err
	}
	var configured bool
	if p.Tenant, configured = s.TenantByID(tenantID); !configured {
		return Principal{}, ErrBadToken
	}
	return p, nil
}
