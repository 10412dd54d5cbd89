package provider

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"syscall"

	"payonce/internal/attempt"
)

// unsentError is a failure that came before any byte of the request left.
type unsentError struct{ error }

func (e *unsentError) Unwrap() error { return e.error }

// Failure classifies an error from a NewClient's Do, or from reading its response,
// however it has been wrapped since. Whatever is not provably unsent is ambiguous.
func Failure(err error) attempt.Result {
	if is[*unsentError](err) {
		return attempt.Result{Class: attempt.Undelivered, Detail: "not sent: " + cause(err)}
	}
	return attempt.Result{Class: attempt.Ambiguous, Detail: "no usable response: " + cause(err)}
}

// cause uses fixed words only: the text of an error may quote a URL, a header or a body.
func cause(err error) string {
	timeout, isNet := errors.AsType[net.Error](err)
	switch {
	case is[*net.DNSError](err):
		return "the host name did not resolve"
	case errors.Is(err, context.DeadlineExceeded), isNet && timeout.Timeout():
		return "timed out"
	case errors.Is(err, context.Canceled):
		return "the call was cancelled"
	case errors.Is(err, syscall.ECONNREFUSED):
		return "connection refused"
	case errors.Is(err, syscall.EHOSTUNREACH), errors.Is(err, syscall.ENETUNREACH):
		return "no route to the host"
	case is[*tls.CertificateVerificationError](err):
		return "the TLS certificate did not verify"
	case is[tls.RecordHeaderError](err), errors.Is(err, http.ErrSchemeMismatch):
		return "the server does not speak TLS"
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF),
		errors.Is(err, syscall.ECONNRESET), errors.Is(err, syscall.EPIPE):
		return "the connection was closed"
	case is[*http.MaxBytesError](err):
		return "the response is over 1 MiB"
	case errors.Is(err, errEmptyPost):
		return errEmptyPost.Error()
	default:
		return "connection or protocol error"
	}
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}
