package api

import (
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/labstack/echo/v4"

	"payonce/internal/api/wire"
	"payonce/internal/attempt"
	"payonce/internal/store"
)

// The codes that the HTTP layer adds to those of the rules.
const (
	codeMalformed        attempt.Code = "malformed_json"
	codeUnreadable       attempt.Code = "unreadable_body"
	codeKeyMissing       attempt.Code = "idempotency_key_missing"
	codeKeyInvalid       attempt.Code = "idempotency_key_invalid"
	codeBadParameter     attempt.Code = "invalid_parameter"
	codeBadCursor        attempt.Code = "invalid_cursor"
	codeBadWebhook       attempt.Code = "invalid_webhook"
	codeUnauthorized     attempt.Code = "unauthorized"
	codeBadSignature     attempt.Code = "invalid_signature"
	codeNotFound         attempt.Code = "not_found"
	codeMethodNotAllowed attempt.Code = "method_not_allowed"
	codeSlowBody         attempt.Code = "request_timeout"
	codeErased           attempt.Code = "attempt_erased"
	codeTooLarge         attempt.Code = "body_too_large"
	codeEncoding         attempt.Code = "unsupported_media_type"
	codeOverloaded       attempt.Code = "overloaded"
	codeInternal         attempt.Code = "internal_error"
	codeUnavailable      attempt.Code = "unavailable"
)

// statuses maps codes to HTTP. Any other code is a rule's refusal of the present state: 409.
var statuses = map[attempt.Code]int{
	codeMalformed:               http.StatusBadRequest,
	codeUnreadable:              http.StatusBadRequest,
	codeKeyMissing:              http.StatusBadRequest,
	codeKeyInvalid:              http.StatusBadRequest,
	codeBadParameter:            http.StatusBadRequest,
	codeBadCursor:               http.StatusBadRequest,
	codeBadWebhook:              http.StatusBadRequest,
	codeUnauthorized:            http.StatusUnauthorized,
	codeBadSignature:            http.StatusUnauthorized,
	store.CodeFourEyes:          http.StatusForbidden,
	store.CodeForbidden:         http.StatusForbidden,
	codeNotFound:                http.StatusNotFound,
	codeMethodNotAllowed:        http.StatusMethodNotAllowed,
	codeSlowBody:                http.StatusRequestTimeout,
	codeErased:                  http.StatusGone,
	codeTooLarge:                http.StatusRequestEntityTooLarge,
	codeEncoding:                http.StatusUnsupportedMediaType,
	store.CodeInvalid:           http.StatusUnprocessableEntity,
	attempt.CodeKeyReused:       http.StatusUnprocessableEntity,
	attempt.CodeDeadlineTooSoon: http.StatusUnprocessableEntity,
	codeOverloaded:              http.StatusTooManyRequests,
	codeInternal:                http.StatusInternalServerError,
	codeUnavailable:             http.StatusServiceUnavailable,
}

const repeatIsSafe = "A repeat with the same key is safe."

// problem is an error that is fit to show to the caller.
type problem struct{ wire.Problem }

func (p *problem) Error() string { return p.Detail }

func refuse(code attempt.Code, detail string) *problem {
	status, listed := statuses[code]
	if !listed {
		status = http.StatusConflict
	}
	return &problem{wire.Problem{Type: "about:blank", Title: http.StatusText(status), Status: status, Code: string(code), Detail: detail}}
}

// problemOf is nil for an error that is not the caller's to see.
func problemOf(err error) *problem {
	if p, ok := errors.AsType[*problem](err); ok {
		return p
	}
	if r, ok := errors.AsType[*attempt.Refusal](err); ok {
		p := refuse(r.Code, r.Detail)
		p.AttemptID = string(r.AttemptID)
		for _, field := range r.Fields {
			detail := strings.TrimPrefix(r.Detail, field+" ")
			if r.Code == attempt.CodeKeyReused {
				detail = "differs from the first request with this key"
			}
			p.Errors = append(p.Errors, wire.FieldError{Pointer: "/" + field, Detail: detail})
		}
		return p
	}
	if e, ok := errors.AsType[*echo.HTTPError](err); ok {
		switch e.Code {
		case http.StatusNotFound:
			return refuse(codeNotFound, "There is no such route. /docs lists them.")
		case http.StatusMethodNotAllowed:
			return refuse(codeMethodNotAllowed, "This route does not take that method. The Allow header lists those it does.")
		}
		return refuse(codeBadParameter, hideCards(fmt.Sprint(e.Message)))
	}
	switch {
	case errors.Is(err, store.ErrNotFound):
		return refuse(codeNotFound, "This tenant has nothing under that id or name.")
	case errors.Is(err, store.ErrBadCursor):
		return refuse(codeBadCursor, "The cursor is not a next_cursor of this list.")
	case errors.Is(err, store.ErrOverloaded):
		return refuse(codeOverloaded, "Too many requests are in progress. "+repeatIsSafe)
	}
	return nil
}

// erased still tells the outcome, so that nobody takes a 410 for leave to pay again.
func erased(a *attempt.Attempt) *problem {
	p := refuse(codeErased, fmt.Sprintf("Attempt %s %s. Retention has removed its details, and its key stays used.", a.ID, a.Status))
	p.AttemptID, p.Attempt = string(a.ID), wire.FromAttempt(a)
	return p
}
