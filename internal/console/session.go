package console

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"net/http"
	"net/netip"
	"net/url"
	"path"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/labstack/echo/v4"

	"payonce/internal/store"
)

const (
	cookieName      = "payonce_session"
	sessionLife     = 12 * time.Hour
	sessionsPerUser = 20 // for one token; the oldest ends
	userKey         = "user"
)

type user struct {
	store.Principal
	CSRF    string
	session []byte
}

// Operates reports whether the user may change anything.
func (u *user) Operates() bool { return u.Role == store.RoleOperator }

// userOf is nil outside requireSession.
func userOf(e echo.Context) *user {
	u, _ := e.Get(userKey).(*user)
	return u
}

// derive makes the stored hash and the CSRF token from a cookie. Neither gives the other.
func derive(purpose, cookie string) []byte {
	sum := sha256.Sum256([]byte(purpose + cookie))
	return sum[:]
}

// findUser asks the database each time, so a revoked token's sessions end at once, on every instance.
func (c *Console) findUser(e echo.Context) (*user, error) {
	cookie, err := e.Cookie(cookieName)
	if err != nil {
		return nil, store.ErrBadToken
	}
	ctx := e.Request().Context()
	u := &user{session: derive("session", cookie.Value), CSRF: hex.EncodeToString(derive("csrf", cookie.Value))}
	var tokenID string
	err = c.store.Pool.QueryRow(ctx, "SELECT token_id FROM console_sessions WHERE hash = $1 AND expires_at > now()", u.session).Scan(&tokenID)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, store.ErrBadToken
	} else if err != nil {
		return nil, err
	}
	u.Principal, err = c.store.PrincipalByTokenID(ctx, tokenID)
	return u, err
}

func (c *Console) requireSession(next echo.HandlerFunc) echo.HandlerFunc {
	return func(e echo.Context) error {
		u, err := c.findUser(e)
		switch {
		case err == nil:
			e.Set(userKey, u)
			return next(e)
		case !errors.Is(err, store.ErrBadToken):
			return err
		case e.Request().Method != http.MethodGet:
			return c.askForToken(e, http.StatusUnauthorized, "Your session has ended, so nothing was done. Sign in and try again.", root)
		}
		return e.Redirect(http.StatusSeeOther, root+"/sign-in?next="+url.QueryEscape(e.Request().URL.RequestURI()))
	}
}

func (c *Console) askForToken(e echo.Context, status int, problem, next string) error {
	return c.show(e, view{Template: "sign-in", Title: "Sign in", Status: status, Problem: problem, Data: consolePath(next)})
}

// showSignIn is also where a sign-in lands, to find out whether the browser kept the cookie.
func (c *Console) showSignIn(e echo.Context) error {
	next := e.QueryParam("next")
	if !e.QueryParams().Has("check") {
		return c.askForToken(e, http.StatusOK, "", next)
	}
	if _, err := e.Cookie(cookieName); err != nil {
		return c.askForToken(e, http.StatusOK, "The token is right, but your browser did not keep the session cookie. Except on localhost, the console needs HTTPS.", next)
	}
	return e.Redirect(http.StatusSeeOther, consolePath(next))
}

func (c *Console) signIn(e echo.Context) error {
	ctx, next := e.Request().Context(), field(e, "next")
	who, err := c.store.Authenticate(ctx, strings.TrimSpace(field(e, "token")))
	switch {
	case errors.Is(err, store.ErrBadToken):
		return c.askForToken(e, http.StatusUnauthorized, "This token is unknown or has been revoked.", next)
	case err != nil:
		return err
	case who.Role == store.RoleClient:
		return c.askForToken(e, http.StatusForbidden, "This is a client’s token. The console needs an operator’s or a viewer’s.", next)
	}
	cookie := rand.Text() + rand.Text()
	_, err = c.store.Pool.Exec(ctx, `
		WITH ended AS (
			DELETE FROM console_sessions WHERE expires_at < now()
			OR hash IN (SELECT hash FROM console_sessions WHERE token_id = $2 ORDER BY expires_at DESC OFFSET $4)
		) INSERT INTO console_sessions (hash, token_id, expires_at) VALUES ($1, $2, now() + $3::interval)`,
		derive("session", cookie), who.TokenID, sessionLife, sessionsPerUser-1)
	if err != nil {
		return err
	}
	setCookie(e, cookie, sessionLife)
	return e.Redirect(http.StatusSeeOther, root+"/sign-in?check&next="+url.QueryEscape(consolePath(next)))
}

func (c *Console) signOut(e echo.Context) error {
	if _, err := c.store.Pool.Exec(e.Request().Context(), "DELETE FROM console_sessions WHERE hash = $1", userOf(e).session); err != nil {
		return err
	}
	setCookie(e, "", -time.Second)
	return done(e, "/sign-in", doneSignedOut)
}

func setCookie(e echo.Context, value string, life time.Duration) {
	host := (&url.URL{Host: e.Request().Host}).Hostname()
	address, _ := netip.ParseAddr(host)
	local := e.Scheme() == "http" && (host == "localhost" || address.IsLoopback())
	e.SetCookie(&http.Cookie{
		Name: cookieName, Value: value, Path: root, MaxAge: int(life.Seconds()),
		HttpOnly: true, SameSite: http.SameSiteLaxMode,
		Secure: !local, // Safari drops a Secure cookie from http://localhost
	})
}

// consolePath keeps a redirect after sign-in inside the console.
func consolePath(target string) string {
	u, err := url.Parse(target)
	if err != nil || u.Scheme != "" || u.Host != "" {
		return root
	}
	clean := path.Clean(u.Path)
	if !strings.HasPrefix(clean+"/", root+"/") {
		return root
	}
	return (&url.URL{Path: clean, RawQuery: u.Query().Encode()}).String()
}
