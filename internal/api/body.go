package api

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"payonce/internal/api/wire"
)

const (
	readTimeout  = 10 * time.Second
	writeTimeout = 30 * time.Second
	// slowestBytesPerSecond buys a large body further time, in either direction.
	slowestBytesPerSecond = 128 * kib
)

func transferTime(size int64) time.Duration {
	return time.Duration(size/slowestBytesPerSecond) * time.Second
}

// allowRead and allowWrite ignore the error: it means that the connection is
// closed, which the next read or write reports.
func allowRead(c echo.Context, d time.Duration) {
	_ = http.NewResponseController(c.Response()).SetReadDeadline(time.Now().Add(d))
}

func allowWrite(c echo.Context, d time.Duration) {
	_ = http.NewResponseController(c.Response()).SetWriteDeadline(time.Now().Add(d))
}

// readBody reads the whole body, within the limits of the call's lane.
func readBody(c echo.Context) ([]byte, error) {
	r, limit := c.Request(), callOf(c).limits.body
	if err := checkEncoding(r); err != nil {
		return nil, err
	}
	expected := r.ContentLength
	if expected < 0 {
		expected = limit
	}
	if extra := transferTime(expected); extra > 0 {
		allowRead(c, readTimeout+extra)
	}
	body := bytes.NewBuffer(make([]byte, 0, max(r.ContentLength, 0)+bytes.MinRead))
	if _, err := body.ReadFrom(http.MaxBytesReader(c.Response().Writer, r.Body, limit)); err != nil {
		return nil, unreadable(err)
	}
	return body.Bytes(), nil
}

func checkEncoding(r *http.Request) error {
	// Some ERP clients name their charset in this header.
	if coding := r.Header.Get("Content-Encoding"); coding != "" && !strings.EqualFold(coding, "identity") && !strings.EqualFold(coding, "utf-8") {
		return refuse(codeEncoding, "Send the body uncompressed, with no Content-Encoding.")
	}
	return nil
}

func unreadable(err error) *problem {
	if large, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return tooLarge(large.Limit)
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return refuse(codeSlowBody, "The body arrived too slowly. "+repeatIsSafe)
	}
	return refuse(codeUnreadable, "The body was cut short. "+repeatIsSafe)
}

func tooLarge(limit int64) *problem {
	if limit >= mib {
		return refuse(codeTooLarge, fmt.Sprintf("The limit is %d MiB.", limit/mib))
	}
	return refuse(codeTooLarge, fmt.Sprintf("The limit is %d KiB.", limit/kib))
}

func reply[T any](c echo.Context, status int, value *T) error {
	body, err := wire.Marshal(value)
	if err != nil {
		return err
	}
	return send(c, status, echo.MIMEApplicationJSON, body)
}

func send(c echo.Context, status int, contentType string, body []byte) error {
	c.Response().Header().Set("Content-Length", strconv.Itoa(len(body)))
	if k := callOf(c); k != nil {
		k.pass.endTurn()
	}
	allowWrite(c, writeTimeout+transferTime(int64(len(body))))
	begin(c, status, contentType)
	_, _ = c.Response().Write(body) // a client that has gone cannot be told
	return nil
}

func begin(c echo.Context, status int, contentType string) {
	h := c.Response().Header()
	h.Set("Content-Type", contentType)
	h.Set("Cache-Control", "no-store")
	h.Set("X-Content-Type-Options", "nosniff")
	c.Response().WriteHeader(status)
}

// locate sets the headers of a 202.
func locate(c echo.Context, path string, replayed bool) {
	c.Response().Header().Set("Location", path)
	if replayed {
		c.Response().Header().Set("Idempotent-Replayed", "true")
	}
}

// utc is the zero time, which replies leave out, for nil.
func utc(t *time.Time) time.Time {
	if t == nil {
		return time.Time{}
	}
	return t.UTC()
}

// each converts a page of the store's values to wire types.
func each[From, To any](items []From, convert func(*From) To) []To {
	out := make([]To, len(items))
	for i := range items {
		out[i] = convert(&items[i])
	}
	return out
}
