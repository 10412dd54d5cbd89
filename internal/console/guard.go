package console

import (
	"crypto/subtle"
	"errors"
	"net/http"

	"github.com/labstack/echo/v4"
)

const (
	contentPolicy = "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; " +
		"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
	maxFormBytes = 256 << 10 // holds store.MaxBulk cases
)

var crossOrigin = http.NewCrossOriginProtection()

// guard applies to every request. Its check of the origin also covers sign-in, which has no CSRF token yet.
func guard(next echo.HandlerFunc) echo.HandlerFunc {
	return func(e echo.Context) error {
		h := e.Response().Header()
		h.Set("Content-Security-Policy", contentPolicy)
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("X-Frame-Options", "DENY")
		h.Set("Referrer-Policy", "same-origin")
		h.Set("Cache-Control", "no-store")
		if crossOrigin.Check(e.Request()) != nil {
			return echo.NewHTTPError(http.StatusForbidden, "This form was sent from another site, so nothing was done.")
		}
		return next(e)
	}
}

// readForm parses a URL-encoded body. Handlers read it through field, which never parses another kind.
func readForm(next echo.HandlerFunc) echo.HandlerFunc {
	return func(e echo.Context) error {
		r := e.Request()
		r.Body = http.MaxBytesReader(e.Response(), r.Body, maxFormBytes)
		err := r.ParseForm()
		if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
			return echo.NewHTTPError(http.StatusRequestEntityTooLarge, "A form may hold at most "+size(maxFormBytes)+".")
		} else if err != nil {
			return echo.NewHTTPError(http.StatusBadRequest, "The form could not be read.")
		}
		return next(e)
	}
}

func field(e echo.Context, name string) string { return e.Request().PostForm.Get(name) }

func requireCSRF(next echo.HandlerFunc) echo.HandlerFunc {
	return func(e echo.Context) error {
		if err := userOf(e).checkCSRF(field(e, "csrf")); err != nil {
			return err
		}
		return next(e)
	}
}

func (u *user) checkCSRF(sent string) error {
	if subtle.ConstantTimeCompare([]byte(sent), []byte(u.CSRF)) != 1 {
		return echo.NewHTTPError(http.StatusForbidden, "This form is from another session, so nothing was done. Reload its page and try again.")
	}
	return nil
}

func requireOperator(next echo.HandlerFunc) echo.HandlerFunc {
	return func(e echo.Context) error {
		if !userOf(e).Operates() {
			return echo.NewHTTPError(http.StatusForbidden, "A viewer can only read. This needs an operator’s token.")
		}
		return next(e)
	}
}
