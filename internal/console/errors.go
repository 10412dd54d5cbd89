package console

import (
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/labstack/echo/v4"

	"payonce/internal/attempt"
	"payonce/internal/reconcile"
	"payonce/internal/store"
)

// refusal explains an operation's no, after which nothing has changed. It reports false for any other error.
func refusal(err error) (status int, why string, ok bool) {
	if r, ok := errors.AsType[*attempt.Refusal](err); ok {
		switch r.Code {
		case store.CodeInvalid:
			return http.StatusUnprocessableEntity, sentence(r.Detail), true
		case store.CodeForbidden, store.CodeFourEyes:
			return http.StatusForbidden, sentence(r.Detail), true
		default:
			return http.StatusConflict, sentence(r.Detail), true
		}
	}
	if input, ok := errors.AsType[*reconcile.InputError](err); ok {
		return http.StatusUnprocessableEntity, words(input.Field) + ": " + strings.TrimSuffix(input.Detail, ".") + ".", true
	}
	if _, cut := errors.AsType[*http.MaxBytesError](err); cut || errors.Is(err, reconcile.ErrTooLarge) {
		return http.StatusRequestEntityTooLarge, "A report may be at most " + size(reconcile.MaxBytes) + ". Split it by period.", true
	}
	return 0, "", false
}

func sentence(text string) string {
	if text == "" {
		return ""
	}
	return strings.ToUpper(text[:1]) + strings.TrimSuffix(text[1:], ".") + "."
}

// explain gives any error a status and words that are safe to show.
func explain(err error) (status int, why string) {
	if status, why, ok := refusal(err); ok {
		return status, why
	}
	if errors.Is(err, store.ErrNotFound) || errors.Is(err, echo.ErrNotFound) {
		return http.StatusNotFound, "There is no such page or record."
	}
	if errors.Is(err, store.ErrBadCursor) {
		return http.StatusBadRequest, "This link to a page of a list is not valid. Start from the list’s first page."
	}
	if refused, ok := errors.AsType[*echo.HTTPError](err); ok {
		return refused.Code, fmt.Sprint(refused.Message)
	}
	return http.StatusServiceUnavailable, "The database did not answer. Try again shortly; if you sent a form, first check whether it took effect."
}

func (c *Console) showError(err error, e echo.Context) {
	ctx := e.Request().Context()
	status, why := explain(err)
	if status >= http.StatusInternalServerError && ctx.Err() == nil {
		c.log.ErrorContext(ctx, "console request failed", "route", e.Path(), "error", err)
	}
	if e.Response().Committed {
		panic(http.ErrAbortHandler) // so that half a download cannot pass for a whole one
	}
	if err := c.show(e, view{Template: "error", Title: http.StatusText(status), Status: status, Data: why}); err != nil {
		c.log.DebugContext(ctx, "console error page was not sent", "error", err)
	}
}
