package console

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"path"
	"strings"
	"testing"

	"github.com/labstack/echo/v4"
	"github.com/stretchr/testify/require"

	"payonce/internal/store"
)

// routes lists the paths behind sign-in, so that a new one is tested unasked.
func (r *rig) routes(method string) []string {
	var paths []string
	for _, route := range r.Handler.(*echo.Echo).Routes() {
		if p := strings.TrimPrefix(route.Path, root); route.Method == method && p != "/sign-in" && p != "/assets/:name" {
			paths = append(paths, strings.ReplaceAll(p, ":id", "x"))
		}
	}
	require.NotEmpty(r.t, paths)
	return paths
}

func TestEveryRouteNeedsASession(t *testing.T) {
	r := newRig(t)
	stranger := r.visitor()
	for _, p := range r.routes(http.MethodGet) {
		require.Equal(t, root+"/sign-in?next="+url.QueryEscape(root+p), stranger.get(p).ok("Sign in").path)
	}
	for _, p := range r.routes(http.MethodPost) {
		stranger.post(p).is(http.StatusUnauthorized, "nothing was done")
	}
}

func TestOnlyOperatorsAndViewersSignIn(t *testing.T) {
	r := newRig(t)
	_, client := r.token("erp", store.RoleClient)
	_, viewer := r.token("vi", store.RoleViewer)
	v := r.visitor()
	require.NotContains(t, v.post("/sign-in", "token", "po_wrong").is(http.StatusUnauthorized, "unknown").body, "po_wrong")
	v.post("/sign-in", "token", client).is(http.StatusForbidden, "client’s token")
	require.Equal(t, root+"/cases?view=closed", v.post("/sign-in", "token", " "+viewer+"\n", "next", root+"/cases?view=closed").ok().path)

	v.client.Jar = nil
	v.post("/sign-in", "token", viewer).ok("needs HTTPS")
}

func TestSessionEnds(t *testing.T) {
	r := newRig(t)
	ends := map[string]func(*visitor, store.Token, string){
		"revocation": func(_ *visitor, token store.Token, _ string) {
			require.NoError(t, r.store.RevokeToken(t.Context(), r.tenant, token.ID))
		},
		"expiry": func(*visitor, store.Token, string) {
			_, err := r.store.Pool.Exec(t.Context(), "UPDATE console_sessions SET expires_at = expires_at - $1::interval", sessionLife)
			require.NoError(t, err)
		},
		"sign-out, also for a copy of the cookie": func(v *visitor, _ store.Token, _ string) {
			address, err := url.Parse(r.url + root)
			require.NoError(t, err)
			twin := r.visitor()
			twin.client.Jar.SetCookies(address, v.client.Jar.Cookies(address))
			twin.csrf = v.csrf
			twin.post("/sign-out").ok("signed out")
		},
		"too many newer sessions": func(_ *visitor, _ store.Token, secret string) {
			for range sessionsPerUser {
				r.visitor().enter(secret)
			}
		},
	}
	for why, end := range ends {
		token, secret := r.token("kim", store.RoleOperator)
		v := r.visitor().enter(secret)
		require.Equal(t, root+"/cases", v.get("/cases").path, why)
		end(v, token, secret)
		require.Contains(t, v.get("/cases").path, "/sign-in", why)
	}
}

func TestCookieIsSecureExceptOnPlainLocalhost(t *testing.T) {
	r := newRig(t)
	_, secret := r.token("kim", store.RoleOperator)
	for origin, secure := range map[string]bool{
		"http://localhost:8080": false, "http://127.0.0.1:8080": false, "http://[::1]:8080": false,
		"https://localhost": true, "http://pay.example": true, "https://pay.example": true,
	} {
		req := httptest.NewRequestWithContext(t.Context(), http.MethodPost, origin+root+"/sign-in", strings.NewReader("token="+secret))
		req.Header = formHeader()
		res := httptest.NewRecorder()
		r.ServeHTTP(res, req)
		cookie, err := http.ParseSetCookie(res.Header().Get("Set-Cookie"))
		require.NoError(t, err)
		require.Equal(t, secure, cookie.Secure, origin)
		require.True(t, cookie.HttpOnly)
		require.Equal(t, http.SameSiteLaxMode, cookie.SameSite)
	}
}

func TestFormsNeedTheirOwnSessionsTokenAndOrigin(t *testing.T) {
	r := newRig(t)
	kim, sam := r.signedIn("kim", store.RoleOperator), r.signedIn("sam", store.RoleOperator)
	for _, p := range r.routes(http.MethodPost) {
		header := formHeader()
		header.Set("Sec-Fetch-Site", "cross-site")
		kim.do(http.MethodPost, p, header, strings.NewReader("csrf="+kim.csrf)).is(http.StatusForbidden, "another site")
	}
	for _, kim.csrf = range []string{"", sam.csrf} {
		for _, p := range r.routes(http.MethodPost) {
			if p != "/reports" {
				kim.post(p).is(http.StatusForbidden, "another session")
			}
		}
		kim.upload("key,id\n", "provider", "bank").is(http.StatusForbidden, "another session")
	}
	sam.post("/cases/x/notes", "text", strings.Repeat("a", maxFormBytes)).is(http.StatusRequestEntityTooLarge, "256 KiB")
}

func TestViewerCanOnlyRead(t *testing.T) {
	r := newRig(t)
	a := r.unknown("INV-1", eur(100))
	v := r.signedIn("vi", store.RoleViewer)
	for _, p := range r.routes(http.MethodPost) {
		if p != "/sign-out" {
			v.post(p).is(http.StatusForbidden, "viewer can only read")
		}
	}
	for _, p := range []string{"", "/cases/" + string(a.CaseID), "/reports", "/deliveries"} {
		require.Equal(t, 1, strings.Count(v.get(p).ok().body, `method="post"`), "%s should offer only sign-out", p)
	}
}

func FuzzSignInReturnsOnlyToTheConsole(f *testing.F) {
	for _, seed := range []string{"/console/cases?view=closed", "//elsewhere.example/console", "https://elsewhere.example", `/\elsewhere.example`, "/console/../x", "/consoles", "/console/%2e%2e/x", "/console\n"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, target string) {
		got := consolePath(target)
		u, err := url.Parse(got)
		require.NoError(t, err)
		require.Empty(t, u.Scheme+u.Host)
		require.True(t, strings.HasPrefix(path.Clean(u.Path)+"/", root+"/"), got)
		require.NotContains(t, got, `\`)
	})
}
